//! Many rings at once, one or more through each NIC. Broadcast and Reduce use them as chains.

use super::{Estimate, Lack, Method, require, tree};
use crate::model::nccl::job::Job;
use crate::model::nccl::links::{Limit, Links};
use crate::model::nccl::parameter::Parameter::*;
use crate::model::nccl::pipeline::{Lane, Payload, Pipeline};
use crate::model::traffic::{self, Stage, Traffic};
use crate::{Algorithm, Collective, Protocol, Time};

pub(super) static RING: Method = Method {
    algorithm: Algorithm::Ring,
    protocols: Protocol::ALL,
    estimate,
    traffic: |job| traffic::rings(job.collective, &job.layout),
    pipeline,
};

const BASE: [f64; 3] = [6.6, 14.0, 8.4];
const HOPS: [[f64; 3]; 2] = [[0.6, 1.9, 3.4], [1.0, 2.5, 5.7]];
const NETWORK_HOPS: [f64; 3] = [2.7, 4.0, 14.0];
/// Across nodes every step also costs the host this much.
const HOST_OVERHEAD: [f64; 3] = [1.0, 1.0, 3.0];
/// Channels are added until NCCL, and RCCL, can fill the NICs or have this many.
const FEWEST_CHANNELS: [f64; 2] = [16.0, 32.0];
const LL128_SHARE: f64 = 0.92;

fn is_chain(collective: Collective) -> bool {
    matches!(collective, Collective::Broadcast | Collective::Reduce)
}

fn estimate(job: &Job, protocol: Protocol) -> Result<Estimate, Lack> {
    require(!job.collective.is_point_to_point(), "a collective that is not point-to-point")?;
    let plan = &job.plan;
    let busbw = protocol.pick([
        (plan.ring / 2.0).min(plan.ll),
        (plan.ring * LL128_SHARE).min(plan.channels * plan.generation.ring_ll128),
        plan.ring,
    ]);
    Ok(Estimate::new(
        estimated_latency(job, protocol),
        busbw / job.collective.bus_factor(job.layout.ranks),
    ))
}

fn estimated_latency(job: &Job, protocol: Protocol) -> f64 {
    let (plan, base) = (&job.plan, protocol.pick(BASE));
    let hop = plan.hop(protocol, HOPS);
    let steps = traffic::ring(job.collective, &job.layout);
    let network_hops =
        if job.layout.gpus_per_domain == 1 { tree::NETWORK_HOPS } else { NETWORK_HOPS };
    let network_hop = plan.network_hop(protocol, network_hops);
    match (is_chain(job.collective), job.crosses_network()) {
        (true, false) => base + hop,
        (true, true) => base + network_hop,
        (false, false) => base + steps.domain.steps * hop,
        (false, true) => {
            let hop = hop.max(protocol.pick(HOST_OVERHEAD));
            let has_plateau =
                protocol == Protocol::Simple && job.collective == Collective::AllReduce;
            let plateau = if has_plateau { plan.generation.plateau } else { 1.0 };
            (base + steps.domain.steps * hop + steps.network.steps * network_hop) * plateau
        }
    }
}

pub(super) fn pipeline(links: Links, traffic: Traffic) -> Pipeline {
    let Links { job, values, protocol, .. } = links;
    let (ranks, ..) = job.counts();
    let feeding_nic = if job.crosses_network() { values[RingLinkShare] } else { 1.0 };
    let link = links.link().times(links.in_wide_domain(WideRing) * feeding_nic);
    let copy = match job.collective {
        Collective::AllReduce => values[CopyAllReduce],
        Collective::Broadcast | Collective::Reduce => 0.0,
        _ => values[CopyOnePass],
    };
    let inside = Stage { share: traffic.domain.share + copy / ranks, ..traffic.domain };
    let network_hop = links.network_hop() * values[NetHopRing];
    let ring = Pipeline {
        start: links.start(),
        payload: Payload {
            // Under LL a channel is added only when each rank would get its least.
            least: links.payload().least * protocol.pick([ranks, 1.0, 1.0]),
            pieces: ranks,
            ..links.payload()
        },
        domain: links.domain_lane(inside, links.hop(), values[Fill], link),
        network: links.network_lane(
            traffic.network,
            network_hop,
            values[NetFillRing],
            exit(links, traffic),
        ),
        messages: match job.crosses_network() {
            true => {
                values.time(protocol.pick([GapLl, GapLl128, GapSimple]))
                    * (traffic.domain.steps + traffic.network.steps)
            }
            false => Time::ZERO,
        },
        exposed: match job.crosses_network() {
            true => values[NetExposedRing],
            false => values[protocol.pick([ExposedLl, ExposedLl128, ExposedSimple])],
        },
    };
    if is_chain(job.collective) { as_chain(links, ring) } else { ring }
}

/// Forced channels have capped the rate already. Left alone, NCCL may run too few for fast NICs.
fn exit(links: Links, traffic: Traffic) -> Limit {
    let (job, exit) = (links.job, links.exit(traffic.pattern));
    let fewest = if job.hardware.is_amd() { FEWEST_CHANNELS[1] } else { FEWEST_CHANNELS[0] };
    let cap = links.values.rate(ChannelRate) * job.plan.running_channels().max(fewest);
    if job.forced.channels.is_some() { exit } else { exit.capped_by_channels(cap) }
}

/// nccl-tests queues its operations, so the root starts the next before the last rank has this one.
fn as_chain(links: Links, ring: Pipeline) -> Pipeline {
    let (shown, fill) = (links.values[ChainLatency], links.values[ChainFill]);
    let queued = |lane: Lane| Lane {
        latency: lane.latency * shown,
        growth: lane.growth * shown,
        fill: lane.fill * fill,
        ..lane
    };
    Pipeline {
        payload: links.payload(),
        domain: queued(ring.domain),
        network: queued(ring.network),
        messages: Time::ZERO,
        ..ring
    }
}
