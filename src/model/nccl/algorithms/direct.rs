//! Point-to-point sends, which is all that AllToAll and SendRecv are.

use super::{Estimate, Lack, Method, require};
use crate::model::Bottleneck;
use crate::model::nccl::job::{Job, USUAL_DOMAIN};
use crate::model::nccl::links::{Limit, Links};
use crate::model::nccl::parameter::Parameter::*;
use crate::model::nccl::pipeline::{Lane, Payload, Pipeline};
use crate::model::traffic::{self, Stage, Traffic};
use crate::{Algorithm, Bytes, Collective, Protocol, Time};

pub(super) static DIRECT: Method = Method {
    algorithm: Algorithm::Direct,
    protocols: &[Protocol::Simple],
    estimate,
    traffic: |job| traffic::direct(job.collective, &job.layout),
    pipeline,
};

/// NCCL sends up to this much with LL, and more with Simple.
const LL_LIMIT: f64 = 16384.0;
/// A chunk larger than any payload.
const UNCHUNKED: f64 = 1e18;

/// It has no rival, so any line will do.
fn estimate(job: &Job, _: Protocol) -> Result<Estimate, Lack> {
    require(job.collective.is_point_to_point(), "alltoall or sendrecv")?;
    Ok(Estimate::new(1.0, job.plan.ring))
}

fn pipeline(links: Links, traffic: Traffic) -> Pipeline {
    let Links { job, values, .. } = links;
    let (layout, (ranks, ..)) = (&job.layout, job.counts());
    let is_all_to_all = job.collective == Collective::AllToAll;
    let (link_share, nics, copy, per_peer) = if is_all_to_all {
        let link_share =
            values[AllToAllShare] * links.in_wide_domain(WideDirect) / switch_load(job);
        (
            link_share,
            layout.exit,
            values[CopyDirect] / ranks,
            [DirectPerPeer, NetPerPeer].map(|it| values.time(it)),
        )
    } else {
        (
            values[SendRecvShare] * (layout.pair / layout.link),
            layout.gpu_exit(),
            0.0,
            [Time::ZERO; 2],
        )
    };
    let inside = Stage { share: traffic.domain.share + copy, ..traffic.domain };
    let exit =
        links.exit_through(Limit(nics, Bottleneck::Nic), traffic.pattern).times(values[NetDirect]);
    let first_hop =
        if job.crosses_network() { links.network_hop() * values[NetHopDirect] } else { Time::ZERO };
    let sends = Pipeline {
        start: values.time(Kernel) * values[KernelDirect] + links.proxy() + first_hop,
        payload: Payload {
            least: 0.0,
            channels: 1.0,
            pieces: if is_all_to_all { ranks } else { 1.0 },
            ..links.payload()
        },
        domain: Lane {
            growth: values.time(DirectGrowth),
            knee: LL_LIMIT,
            ramp: values.time(DirectRamp),
            ..links.domain_lane(inside, per_peer[0], 0.0, links.link().times(link_share))
        },
        network: Lane {
            growth: Time::ZERO,
            ..links.network_lane(traffic.network, per_peer[1], 0.0, exit)
        },
        messages: Time::ZERO,
        exposed: if job.crosses_network() { values[NetExposedRing] } else { 1.0 },
    };
    if is_all_to_all || job.crosses_network() { sends } else { on_few_channels(links, sends) }
}

/// NCCL shares its channels out among all of a domain's peers, and gives one send more than its
/// share only when it is very large. Until then the time is that of the few.
fn on_few_channels(links: Links, send: Pipeline) -> Pipeline {
    let (values, (_, gpus, _)) = (links.values, links.job.counts());
    let rate = values.rate(SendRecvRate) * (USUAL_DOMAIN / gpus).max(1.0);
    Pipeline {
        payload: Payload { most: values[SendRecvSplit], chunk: UNCHUNKED, ..send.payload },
        domain: Lane { fill: Bytes::new(1) / rate, ..send.domain },
        exposed: values[ExposedSimple],
        ..send
    }
}

/// The bytes on a PCIe switch's link to the CPU, over those on one GPU's link.
fn switch_load(job: &Job) -> f64 {
    let (_, gpus, _) = job.counts();
    let shared = job.pcie.filter(|pcie| pcie.p2p).map(|pcie| pcie.per_switch);
    shared.map_or(1.0, |behind| (behind * (gpus - behind) / (gpus - 1.0)).max(1.0))
}
