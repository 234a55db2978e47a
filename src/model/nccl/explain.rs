//! Where the time of the expected algorithm goes.

use super::Engine;
use super::pipeline::{Lane, Pipeline};
use crate::model::traffic::Traffic;
use crate::model::{Bottleneck, Explanation, Load, Term};
use crate::units::significant;
use crate::{Algorithm, Bytes, Collective, Time};

/// A term smaller than this share of the time is left out.
const NEGLIGIBLE: f64 = 1e-9;

impl Engine<'_> {
    pub(in crate::model) fn bottleneck(&self, size: Bytes) -> Bottleneck {
        let pipeline = &self.curve.candidates[self.expected(size)].pipeline;
        let (parts, lane) = (pipeline.parts(size), pipeline.busier_lane(size));
        let waiting =
            (pipeline.start + parts.latencies[0] + parts.latencies[1]).max(pipeline.messages);
        if self.curve.launch > parts.total {
            Bottleneck::Launch
        } else if waiting > lane.stream(size) + parts.fill {
            Bottleneck::Latency
        } else {
            lane.limit
        }
    }

    pub(in crate::model) fn explain(&self, size: Bytes) -> Explanation {
        let expected = self.expected(size);
        let method = self.task.offers[expected].method;
        let (traffic, pipeline) =
            ((method.traffic)(&self.task.job), &self.curve.candidates[expected].pipeline);
        let mut terms = self.terms(expected, size);
        terms.retain(|term| (term.time / self.time(size)).abs() > NEGLIGIBLE);
        let mut notes = Vec::from_iter(self.above_the_nics(method.algorithm, traffic, size));
        if pipeline.busier_lane(size).limit == Bottleneck::Channels {
            notes.push("What NCCL's channels can move sets the rate here, so faster links would change little.".into());
        }
        Explanation { terms, levels: self.levels(traffic, pipeline, size), notes }
    }

    fn terms(&self, expected: usize, size: Bytes) -> Vec<Term> {
        let candidate = &self.curve.candidates[expected];
        let pipeline = &candidate.pipeline;
        let (parts, lane) = (pipeline.parts(size), pipeline.busier_lane(size));
        let term =
            |name: &str, time: Time, detail: String| Term { name: name.into(), time, detail };
        let latency = |name, lane: &Lane, time: Time| {
            term(name, time, format!("{} steps × {}", lane.steps, time / lane.steps.max(1.0)))
        };
        let (transfer, stream) = (lane.transfer(size), lane.stream(size));
        let waiting = if pipeline.messages > stream {
            ("message rate", "the NIC posts messages no faster")
        } else {
            ("near tie", "another limit is almost as slow")
        };
        let serial =
            pipeline.start + parts.latencies[0] + parts.latencies[1] + parts.fill + parts.stream;
        let (own, mixed) = (self.curve.time_of(candidate, size), self.curve.time(size));
        vec![
            term("start", pipeline.start, "the kernel, and the proxy across nodes".into()),
            latency("domain latency", &pipeline.domain, parts.latencies[0]),
            latency("network latency", &pipeline.network, parts.latencies[1]),
            term("pipeline fill", parts.fill, "the first chunk's way to the last rank".into()),
            term(
                &format!("{} transfer", lane.limit),
                transfer,
                format!("{} at {}", size.scaled(lane.share), lane.rate),
            ),
            term("ramp", stream - transfer, "before the full rate is reached".into()),
            term(waiting.0, parts.stream - stream, waiting.1.into()),
            term("overlap", parts.total - serial, "latency and transfer hide each other".into()),
            term(
                "launch",
                own - parts.total,
                format!("the host needs {} for each call", self.curve.launch),
            ),
            term("other choices", mixed - own, "NCCL may choose the runner-up".into()),
            term("measured", self.time(size) - mixed, "the calibration's rows nearby".into()),
        ]
    }

    /// The uplinks are given the NICs' usable share, which is what the formulas do.
    fn levels(&self, traffic: Traffic, pipeline: &Pipeline, size: Bytes) -> Vec<Load> {
        let (job, layout) = (&self.task.job, &self.task.job.layout);
        let nics =
            if job.collective == Collective::SendRecv { layout.gpu_exit() } else { layout.exit };
        let wire = job.uplinks(traffic.pattern).map_or(nics, |uplinks| uplinks.exit.min(nics));
        let usable = if job.crosses_network() { pipeline.network.rate / wire } else { 1.0 };
        let cuts = traffic.cuts(layout, pipeline.domain.rate, nics * usable, usable);
        cuts.iter().map(|cut| cut.load(layout, size)).collect()
    }

    fn above_the_nics(
        &self,
        algorithm: Algorithm,
        traffic: Traffic,
        size: Bytes,
    ) -> Option<String> {
        let (job, layout) = (&self.task.job, &self.task.job.layout);
        let busbw = job.collective.busbw(layout.ranks, size, self.time(size));
        let factor = job.collective.bus_factor(layout.ranks);
        (job.crosses_network() && busbw > layout.wired_exit && traffic.network.share < factor).then(|| {
            format!(
                "busbw exceeds the NICs' {}: it counts {} × the size, as a ring would send, but \
                 {algorithm} sends only {} × the size out of each domain.",
                layout.wired_exit,
                significant(factor, 3),
                significant(traffic.network.share, 3)
            )
        })
    }
}
