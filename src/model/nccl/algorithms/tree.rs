//! A chain inside each domain, and a double binary tree between the domains.

use super::{Estimate, Lack, Method, require};
use crate::model::nccl::job::Job;
use crate::model::nccl::links::{Limit, Links};
use crate::model::nccl::parameter::Parameter::*;
use crate::model::nccl::pipeline::{Lane, Pipeline};
use crate::model::traffic::{self, Traffic};
use crate::{Algorithm, Collective, Protocol, Time};

pub(super) static TREE: Method = Method {
    algorithm: Algorithm::Tree,
    protocols: Protocol::ALL,
    estimate,
    traffic: |job| traffic::chained_tree(&job.layout),
    pipeline,
};

const BASE: [f64; 3] = [6.8, 14.0, 8.4];
const HOPS: [[f64; 3]; 2] = [[0.6, 1.25, 4.0], [1.0, 1.9, 4.0]];
pub(super) const NETWORK_HOPS: [f64; 3] = [5.0, 8.5, 14.0];
const SIMPLE_SHARE: f64 = 0.92;
const SIMPLE_OVER_LL: f64 = 3.8;
/// In one node, and across nodes.
const LL128_SHARES: [f64; 2] = [7.0 / 9.0, 15.0 / 16.0];
const TENTHS: [&[u8]; 3] = [
    &[10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9],
    &[10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9],
    &[9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9],
];
/// NCCL adds channels to a tree that has few, so the cap is never that of fewer than these.
const FEWEST_CHANNELS: f64 = 8.0;

pub(super) fn require_all_reduce(job: &Job) -> Result<(), Lack> {
    require(job.collective == Collective::AllReduce, "all_reduce")
}

/// The tuner counts a tree's levels as ⌊log₂ d⌋.
pub(super) fn estimated_depth(job: &Job) -> f64 {
    job.layout.domains.ilog2().into()
}

fn estimate(job: &Job, protocol: Protocol) -> Result<Estimate, Lack> {
    require_all_reduce(job)?;
    let (plan, (_, gpus, _)) = (&job.plan, job.counts());
    let simple = (plan.tree * SIMPLE_SHARE).min(plan.channels * plan.generation.tree[plan.reach]);
    let ll128_cap = plan.channels * plan.generation.tree_ll128[plan.reach];
    let busbw = protocol.pick([
        (simple / SIMPLE_OVER_LL).min(plan.ll),
        (simple * LL128_SHARES[plan.reach.min(1)]).min(ll128_cap),
        simple,
    ]);
    let one_way = (gpus - 1.0) * plan.hop(protocol, HOPS)
        + estimated_depth(job) * plan.network_hop(protocol, NETWORK_HOPS);
    Ok(Estimate {
        tenths: protocol.pick(TENTHS),
        ..Estimate::new(protocol.pick(BASE) + 2.0 * one_way, busbw / 2.0)
    })
}

/// What a domain can send in a tree between domains, whatever runs inside them.
pub(super) fn exit(links: Links, traffic: Traffic) -> Limit {
    let is_deep = links.job.layout.domains > 2;
    links.exit(traffic.pattern).times(if is_deep { links.values[NetDeepTree] } else { 1.0 })
}

fn pipeline(links: Links, traffic: Traffic) -> Pipeline {
    let Links { job, values, protocol, .. } = links;
    let (_, gpus, domains) = job.counts();
    let channel =
        values.rate(TreeChannelRate) * if domains > 2.0 { values[DeepTreeChannel] } else { 1.0 };
    let cap = channel * job.plan.running_channels().max(FEWEST_CHANNELS) * traffic.network.share;
    let exit = exit(links, traffic).times(values[NetTree]).capped_by_channels(cap);
    let fill = values[protocol.pick([NetFillLl, NetFillTree, NetFillTree])] * traffic.network.share;
    let link = links.link().times(values[LinkTree]);
    let chain =
        links.domain_lane(traffic.domain, links.hop() * values[HopTree], values[Fill] / gpus, link);
    Pipeline {
        start: links.start(),
        payload: links.payload(),
        domain: Lane { ramp: Time::ZERO, ..chain },
        network: links.network_lane(traffic.network, links.network_hop(), fill, exit),
        messages: Time::ZERO,
        exposed: values[NetExposedTree],
    }
}
