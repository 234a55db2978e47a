//! The algorithms that NCCL runs. Each file says when NCCL offers one, what it estimates for it,
//! and what it really costs.

mod collnet;
mod direct;
mod nvls;
mod pat;
mod ring;
mod tree;

use super::job::Job;
use super::links::Links;
use super::pipeline::Pipeline;
use crate::model::traffic::Traffic;
use crate::{Algorithm, Bandwidth, Bytes, Error, Protocol, Result, Time};

/// Three protocols each for the ring and the tree, and one for each of the four in switches.
pub(super) const MOST_OFFERS: usize = 10;

/// How one algorithm works.
#[derive(Debug)]
pub(super) struct Method {
    pub algorithm: Algorithm,
    protocols: &'static [Protocol],
    /// NCCL's estimate, or what the job lacks for it.
    estimate: fn(&Job, Protocol) -> std::result::Result<Estimate, Lack>,
    pub traffic: fn(&Job) -> Traffic,
    pub pipeline: fn(Links, Traffic) -> Pipeline,
}

static METHODS: [&Method; 8] = [
    &ring::RING,
    &tree::TREE,
    &nvls::NVLS,
    &nvls::NVLS_TREE,
    &collnet::DIRECT,
    &collnet::CHAIN,
    &pat::PAT,
    &direct::DIRECT,
];

/// Why an algorithm cannot run, in words that follow "it needs".
type Lack = &'static str;

fn require(is_met: bool, lack: Lack) -> std::result::Result<(), Lack> {
    if is_met { Ok(()) } else { Err(lack) }
}

/// NCCL's own line for an algorithm and protocol.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Estimate {
    pub latency: Time,
    per_byte: Time,
    /// Tenths of the rate at each doubling of the size from 64 B. Beyond them it is whole.
    tenths: &'static [u8],
}

/// 10 ÷ n, since a division for each candidate slows every prediction.
const SLOWDOWN: [f64; 11] =
    [f64::INFINITY, 10.0, 5.0, 10.0 / 3.0, 2.5, 2.0, 10.0 / 6.0, 10.0 / 7.0, 1.25, 10.0 / 9.0, 1.0];

impl Estimate {
    fn new(latency_micros: f64, algbw_gb_s: f64) -> Self {
        let algbw = Bandwidth::from_gigabytes_per_second(algbw_gb_s);
        Self {
            latency: Time::from_micros(latency_micros),
            per_byte: Bytes::new(1) / algbw,
            tenths: &[],
        }
    }

    pub(super) fn transfer(&self, size: Bytes) -> Time {
        let doublings = (size.get() >> 6).max(1).ilog2() as usize;
        let whole = self.per_byte * size.as_f64();
        self.tenths.get(doublings).map_or(whole, |&tenths| whole * SLOWDOWN[usize::from(tenths)])
    }
}

/// An algorithm and protocol that NCCL could choose.
#[derive(Debug, Clone, Copy)]
pub(super) struct Offer {
    pub method: &'static Method,
    pub protocol: Protocol,
    pub estimate: Estimate,
}

/// Never empty: a forced choice that cannot run is an error.
pub(super) fn offers(job: &Job) -> Result<Vec<Offer>> {
    let (mut offers, mut lack) = (Vec::with_capacity(MOST_OFFERS), None);
    let is_wanted =
        |method: &&&Method| job.forced.algorithm.is_none_or(|it| it == method.algorithm);
    let is_enabled = |protocol: &&Protocol| match job.forced.protocol {
        Some(forced) => forced == **protocol,
        None => job.plan.enables(**protocol),
    };
    for &method in METHODS.iter().filter(is_wanted) {
        for &protocol in method.protocols.iter().filter(is_enabled) {
            match (method.estimate)(job, protocol) {
                Ok(estimate) => offers.push(Offer { method, protocol, estimate }),
                Err(lacking) => lack = Some(lacking),
            }
        }
    }
    if offers.is_empty() { Err(refusal(job, lack)) } else { Ok(offers) }
}

fn refusal(job: &Job, lack: Option<Lack>) -> Error {
    let collective = job.collective;
    match (job.forced.algorithm, lack) {
        (Some(algorithm), Some(lack)) => Error::new(
            format!("NCCL cannot run {algorithm} for this {collective}: it needs {lack}"),
            "force another algorithm, or none",
        ),
        (Some(algorithm), _) if METHODS.iter().all(|method| method.algorithm != algorithm) => {
            Error::new(
                format!("{algorithm} is a textbook formula, and no algorithm of NCCL's"),
                "add `--model classic`",
            )
        }
        _ => Error::new(
            format!("NCCL has no such protocol for this algorithm and {collective}"),
            "leave the protocol unforced",
        ),
    }
}
