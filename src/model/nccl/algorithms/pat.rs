//! Parallel aggregated trees: a ring's bytes in log₂ n steps, for one GPU per node.
//!
//! No fitted run uses it, so its rate and its cost per rank are the tuner's own.

use super::{Estimate, Lack, Method, require, ring};
use crate::model::nccl::job::Job;
use crate::model::nccl::links::Links;
use crate::model::nccl::pipeline::{Lane, Pipeline};
use crate::model::traffic::{self, Traffic};
use crate::{Algorithm, Collective, Protocol, Time};

pub(super) static PAT: Method = Method {
    algorithm: Algorithm::Pat,
    protocols: &[Protocol::Simple],
    estimate,
    traffic: |job| traffic::pat(&job.layout),
    pipeline,
};

const BASE: f64 = 8.0;
const PER_LEVEL: f64 = 4.0;
const PER_RANK: f64 = 2.8;
const RING_SHARE: f64 = 0.75;

fn estimate(job: &Job, protocol: Protocol) -> Result<Estimate, Lack> {
    require(
        matches!(job.collective, Collective::AllGather | Collective::ReduceScatter),
        "all_gather or reduce_scatter",
    )?;
    require(job.layout.gpus_per_domain == 1, "one GPU per node")?;
    let (ranks, ..) = job.counts();
    let latency =
        BASE + ranks.log2() * job.plan.network_hop(protocol, [PER_LEVEL; 3]) + ranks * PER_RANK;
    Ok(Estimate::new(latency, job.plan.ring * RING_SHARE / traffic::others(ranks)))
}

fn pipeline(links: Links, traffic: Traffic) -> Pipeline {
    let (ring, (ranks, ..)) = (ring::pipeline(links, traffic), links.job.counts());
    Pipeline {
        network: Lane { rate: ring.network.rate * RING_SHARE, ..ring.network },
        messages: Time::from_micros(PER_RANK * ranks),
        ..ring
    }
}
