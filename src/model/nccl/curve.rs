//! Time against size for one job and one set of values: which algorithm runs, and what it takes.

use super::algorithms::{Estimate, MOST_OFFERS, Offer, offers};
use super::job::Job;
use super::links::Setting;
use super::parameter::Parameter::{self, *};
use super::parameter::{COUNT, Values, Vector};
use super::pipeline::{Pipeline, overlapped};
use crate::{Algorithm, Bytes, Protocol, Result, Time};

/// How far NCCL's estimates may lie from ours of them: as a share of the latency, and of the
/// transfer under each protocol. A rival that comes this close is given some of the weight.
const LATENCY_DOUBT: f64 = 0.1;
const TRANSFER_DOUBT: [f64; 3] = [0.08, 0.02, 0.02];
/// A tree's rate depends on more of what NCCL detects.
const TREE_TRANSFER_DOUBT: [f64; 3] = [0.08, 0.04, 0.04];
/// A rival this many doubts behind has no weight left.
const OUT_OF_REACH: f64 = 8.0;
/// The change of a parameter on its free scale from which slopes are taken.
const NUDGE: f64 = 1e-4;

/// A job, and what NCCL could run for it. It does not depend on the parameters.
#[derive(Debug, Clone)]
pub(crate) struct Task {
    pub job: Job,
    pub(super) offers: Vec<Offer>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Curve {
    /// One for each of the task's offers.
    pub(super) candidates: Vec<Candidate>,
    /// What the host needs to launch on all its GPUs, and the part that overlap leaves exposed.
    pub(super) launch: Time,
    launch_exposed: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Candidate {
    estimate: Estimate,
    /// The fitted corrections to the estimate's latency and transfer.
    bias: [f64; 2],
    transfer_doubt: f64,
    pub pipeline: Pipeline,
}

/// The curve with each parameter that matters to it nudged in turn, and the candidates that changed.
#[derive(Debug, Clone)]
pub(crate) struct Slopes(Vec<(Parameter, Curve, Places)>);

/// A set of candidates, as one bit for each.
type Places = u16;

impl Task {
    pub(crate) fn new(job: Job) -> Result<Self> {
        Ok(Self { offers: offers(&job)?, job })
    }

    pub(crate) fn curve(&self, values: &Values) -> Curve {
        let setting = Setting::new(&self.job, values);
        let candidate = |offer: &Offer| Candidate {
            estimate: offer.estimate,
            bias: bias(&self.job, values, offer),
            transfer_doubt: offer.protocol.pick(match offer.method.algorithm {
                Algorithm::Tree => TREE_TRANSFER_DOUBT,
                _ => TRANSFER_DOUBT,
            }),
            pipeline: (offer.method.pipeline)(
                setting.links(offer.protocol),
                (offer.method.traffic)(&self.job),
            ),
        };
        Curve {
            candidates: self.offers.iter().map(candidate).collect(),
            launch: values.time(Launch) * self.job.launches,
            launch_exposed: values[LaunchExposed],
        }
    }

    pub(crate) fn slopes(&self, values: &Values, curve: &Curve) -> Slopes {
        let mut nudged = values.clone();
        let nudge = |parameter: Parameter| {
            let (unit, value) = (parameter.spec().unit, values[parameter]);
            nudged.set(parameter, unit.at_free(unit.to_free(value) + NUDGE));
            let changed = self.curve(&nudged);
            nudged.set(parameter, value);
            let places = changed.differences(curve);
            (places != 0).then_some((parameter, changed, places))
        };
        Slopes(Parameter::ALL.into_iter().filter_map(nudge).collect())
    }

    /// No measurement beats the bytes of the leanest algorithm over the datasheet's rates.
    pub(super) fn quickest(&self, size: Bytes) -> Time {
        let job = &self.job;
        let over_the_wires = self.offers.iter().map(|offer| {
            let traffic = (offer.method.traffic)(job);
            let inside = size / job.layout.link * traffic.domain.share;
            if job.crosses_network() {
                inside.max(size / job.layout.exit * traffic.network.share)
            } else {
                inside
            }
        });
        over_the_wires.reduce(Time::min).unwrap_or_default()
    }

    /// The least of NCCL's own estimates, with nothing fitted.
    pub(crate) fn tuner_estimate(&self, size: Bytes) -> Time {
        let times = self.offers.iter().map(|it| it.estimate.latency + it.estimate.transfer(size));
        times.fold(Time::from_micros(f64::INFINITY), Time::min)
    }
}

fn bias(job: &Job, values: &Values, offer: &Offer) -> [f64; 2] {
    let of = |[latency, transfer]: [Parameter; 2]| [values[latency], values[transfer]];
    let by_protocol = match (offer.protocol, job.crosses_network()) {
        (Protocol::Ll, false) => of([TunerLatencyLl, TunerTransferLl]),
        (Protocol::Ll, true) => of([NetTunerLatencyLl, NetTunerTransferLl]),
        (Protocol::Ll128, false) => of([TunerLatencyLl128, TunerTransferLl128]),
        (Protocol::Ll128, true) => of([NetTunerLatencyLl128, NetTunerTransferLl128]),
        (Protocol::Simple, _) => [1.0; 2],
    };
    let by_algorithm = match (offer.method.algorithm, job.crosses_network()) {
        (Algorithm::Tree, false) => [values[TunerLatencyTree], 1.0],
        (Algorithm::Tree, true) => of([NetTunerLatencyTree, NetTunerTransferTree]),
        (Algorithm::Nvls, false) => [values[TunerLatencyNvls], 1.0],
        (Algorithm::Nvls | Algorithm::NvlsTree, true) => {
            of([NetTunerLatencyNvls, NetTunerTransferNvls])
        }
        _ => [1.0; 2],
    };
    [by_protocol[0] * by_algorithm[0], by_protocol[1] * by_algorithm[1]]
}

impl Candidate {
    /// What NCCL is thought to estimate, and how unsure that is.
    pub(super) fn estimate(&self, size: Bytes) -> (Time, Time) {
        let (latency, transfer) = (self.estimate.latency, self.estimate.transfer(size));
        (
            latency * self.bias[0] + transfer * self.bias[1],
            latency * LATENCY_DOUBT + transfer * self.transfer_doubt,
        )
    }
}

impl Curve {
    /// The candidates' times, averaged as rates by how likely NCCL is to choose each.
    pub(crate) fn time(&self, size: Bytes) -> Time {
        self.mixture(size).0
    }

    fn differences(&self, other: &Self) -> Places {
        let is_launched_alike =
            (self.launch, self.launch_exposed) == (other.launch, other.launch_exposed);
        let pairs = self.candidates.iter().zip(&other.candidates).enumerate();
        pairs.filter(|(_, (a, b))| !is_launched_alike || a != b).map(|(place, _)| 1 << place).sum()
    }

    /// The time, and the candidates that have a part in it.
    fn mixture(&self, size: Bytes) -> (Time, Places) {
        let mut estimates = [(Time::ZERO, Time::ZERO); MOST_OFFERS];
        let mut least = (Time::from_micros(f64::INFINITY), Time::ZERO);
        for (estimate, candidate) in estimates.iter_mut().zip(&self.candidates) {
            *estimate = candidate.estimate(size);
            least = if estimate.0 < least.0 { *estimate } else { least };
        }
        let (mut weights, mut rates, mut places) = (0.0, 0.0, 0);
        for (place, (candidate, &(estimate, doubt))) in
            self.candidates.iter().zip(&estimates).enumerate()
        {
            let (behind, doubt) = (estimate - least.0, (doubt + least.1) / 2.0);
            if behind < doubt * OUT_OF_REACH {
                // Close to exp(−behind/doubt), and zero beyond reach, so that the sum has no step.
                let weight = (1.0 - behind / doubt / OUT_OF_REACH).powi(OUT_OF_REACH as i32);
                weights += weight;
                places |= 1 << place;
                rates += weight / self.time_of(candidate, size).as_micros();
            }
        }
        (Time::from_micros(weights / rates), places)
    }

    pub(super) fn time_of(&self, candidate: &Candidate, size: Bytes) -> Time {
        overlapped(candidate.pipeline.parts(size).total, self.launch, self.launch_exposed)
    }
}

impl Slopes {
    /// The time of `curve` at `size`, and the slope of its logarithm along each free parameter.
    pub(crate) fn at(&self, curve: &Curve, size: Bytes) -> (Time, Vector) {
        let ((time, in_play), mut slopes) = (curve.mixture(size), [0.0; COUNT]);
        for (parameter, nudged, _) in self.0.iter().filter(|it| it.2 & in_play != 0) {
            slopes[*parameter as usize] = (nudged.time(size) / time - 1.0) / NUDGE;
        }
        (time, slopes)
    }
}
