//! Reduction in the NVSwitches, with a tree or with SHARP between domains.

use super::{Estimate, Lack, Method, require, tree};
use crate::model::nccl::job::Job;
use crate::model::nccl::links::{Limit, Links};
use crate::model::nccl::parameter::Parameter::*;
use crate::model::nccl::pipeline::{Lane, Payload, Pipeline};
use crate::model::nccl::tuner::MOST_PLANNED;
use crate::model::traffic::{self, Traffic};
use crate::{Algorithm, Protocol, Time};

pub(super) static NVLS: Method = Method {
    algorithm: Algorithm::Nvls,
    protocols: &[Protocol::Simple],
    estimate,
    traffic: |job| traffic::nvls(&job.layout),
    pipeline: |links, traffic| pipeline(links, traffic, links.exit(traffic.pattern)),
};

pub(super) static NVLS_TREE: Method = Method {
    algorithm: Algorithm::NvlsTree,
    protocols: &[Protocol::Simple],
    estimate: estimate_tree,
    traffic: |job| traffic::nvls_tree(&job.layout),
    pipeline: |links, traffic| pipeline(links, traffic, tree::exit(links, traffic)),
};

const BASE: f64 = 25.0;
const SHARP_LATENCY: f64 = 18.0;
const TREE_HOP: f64 = 20.9;

/// The GPUs that head a channel, and the busbw that NCCL expects inside a domain.
fn inside(job: &Job) -> Result<(f64, f64), Lack> {
    tree::require_all_reduce(job)?;
    require(job.nvls, "`software.nvls`, and two or more GPUs on NVSwitches that reduce")?;
    let (_, gpus, _) = job.counts();
    let heads = if job.crosses_network() { gpus.min(MOST_PLANNED) } else { gpus };
    // The GPU that heads a channel carries it twice.
    let channel = (job.plan.link / (heads + 1.0)).min(job.plan.generation.nvls_channel);
    Ok((heads, 2.0 * job.plan.generation.nvls_efficiency * (heads - 1.0) * channel))
}

fn line(job: &Job, latency: f64, busbw: f64) -> Estimate {
    Estimate::new(latency, busbw / job.collective.bus_factor(job.layout.ranks))
}

fn estimate(job: &Job, _: Protocol) -> Result<Estimate, Lack> {
    let (_, busbw) = inside(job)?;
    if !job.crosses_network() {
        return Ok(line(job, BASE, busbw));
    }
    require(job.sharp, "`network.sharp` between domains, where nvls-tree does not")?;
    Ok(line(job, BASE + SHARP_LATENCY, busbw.min(2.0 * job.plan.exit)))
}

fn estimate_tree(job: &Job, protocol: Protocol) -> Result<Estimate, Lack> {
    let (plan, (heads, busbw)) = (&job.plan, inside(job)?);
    require(job.crosses_network(), "two or more domains")?;
    let network = plan.exit * if job.layout.domains == 2 { 2.0 } else { 1.0 };
    let latency =
        BASE + 2.0 * tree::estimated_depth(job) * plan.network_hop(protocol, [TREE_HOP; 3]);
    Ok(line(job, latency, busbw.min(network).min(heads * plan.generation.nvls_tree[plan.reach])))
}

fn pipeline(links: Links, traffic: Traffic, exit: Limit) -> Pipeline {
    let Links { job, values, .. } = links;
    let (_, gpus, _) = job.counts();
    let (per_gpu, feeding_nic) = if job.crosses_network() {
        (NvlsTreePerGpu, values[NvlsLinkShare])
    } else {
        (NvlsPerGpu, 1.0)
    };
    let link = links.link_at(values[NvlsUse] * links.in_wide_domain(WideNvls) * feeding_nic);
    let hop = values.time(NetHop) * values[NetHopNvls];
    let fill = values[NetFillNvls] * traffic.network.share;
    let network = links.network_lane(traffic.network, hop, fill, exit.times(values[NetNvls]));
    Pipeline {
        start: values.time(NvlsLatency) + links.proxy(),
        payload: Payload { least: 0.0, channels: MOST_PLANNED, ..links.payload() },
        domain: Lane {
            latency: values.time(per_gpu) * gpus,
            ramp: values.time(NvlsRamp),
            ramp_cap: values.time(NvlsRampCap),
            ..links.domain_lane(traffic.domain, Time::ZERO, 0.0, link)
        },
        network: Lane { growth: Time::ZERO, ..network },
        messages: Time::ZERO,
        exposed: 1.0,
    }
}
