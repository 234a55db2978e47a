//! SHARP: the network's switches reduce, so each domain sends its buffer up only once.

use super::{Estimate, Lack, Method, require, tree};
use crate::model::nccl::job::Job;
use crate::model::nccl::links::Links;
use crate::model::nccl::parameter::Parameter::*;
use crate::model::nccl::pipeline::Pipeline;
use crate::model::traffic::{self, Traffic};
use crate::{Algorithm, Protocol, Time};

pub(super) static DIRECT: Method = Method {
    algorithm: Algorithm::CollNetDirect,
    protocols: &[Protocol::Simple],
    estimate: |job, _| estimate(job, DIRECT_LATENCY),
    traffic: |job| traffic::collnet_direct(&job.layout),
    pipeline,
};

pub(super) static CHAIN: Method = Method {
    algorithm: Algorithm::CollNetChain,
    protocols: &[Protocol::Simple],
    estimate: |job, _| estimate(job, CHAIN_LATENCY),
    traffic: |job| traffic::collnet_chain(&job.layout),
    pipeline,
};

/// A fixed part, and a part for each other GPU in the node.
const DIRECT_LATENCY: [f64; 2] = [31.0 + 2.0 * 3.7, 2.0 * 0.4];
const CHAIN_LATENCY: [f64; 2] = [30.0, 2.0 * 2.8];

fn estimate(job: &Job, [fixed, per_peer]: [f64; 2]) -> Result<Estimate, Lack> {
    tree::require_all_reduce(job)?;
    require(job.sharp, "`network.sharp`, and two or more domains")?;
    let (_, gpus, _) = job.counts();
    Ok(Estimate::new(fixed + per_peer * (gpus - 1.0), job.plan.ring.min(job.plan.link / 2.0)))
}

fn pipeline(links: Links, traffic: Traffic) -> Pipeline {
    let values = links.values;
    let link = links.link().times(values[SharpLinkShare]);
    Pipeline {
        start: links.start(),
        payload: links.payload(),
        domain: links.domain_lane(traffic.domain, links.hop(), 0.0, link),
        network: links.network_lane(
            traffic.network,
            links.network_hop(),
            values[NetFillTree],
            links.exit(traffic.pattern),
        ),
        messages: Time::ZERO,
        exposed: values[NetExposedTree],
    }
}
