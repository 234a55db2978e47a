//! Where a run was measured.

use std::fmt;
use std::str::FromStr;

use super::Job;
use crate::model::Reach;
use crate::topology::{Cluster, Transport, Wiring};
use crate::{Bytes, Collective, Error, Forced, Result};

const NO_NETWORK: &str = "none";
const UNFORCED: &str = "auto";

/// What one run covered, without its times.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Footprint {
    pub name: String,
    pub(super) gpu: String,
    pub(super) wiring: Wiring,
    pub(super) transport: Option<Transport>,
    /// As [`rates`] gives them.
    pub(super) rates: [u32; 2],
    pub(super) collective: Collective,
    /// As [`choices`] gives them.
    pub(super) forced: String,
    pub(super) domains: u32,
    pub(super) gpus_per_domain: u32,
    /// Rising.
    pub(super) sizes: Vec<Bytes>,
    /// The sizes at which it lies outside the defaults' interval, with measured ÷ predicted.
    pub misses: Vec<(Bytes, f64)>,
}

/// In whole Gb/s, what one GPU's links give, and its part of the way out of its domain.
pub(super) fn rates(cluster: &Cluster, job: &Job) -> [u32; 2] {
    let link = cluster.node.interconnect.rate * cluster.node.slow_link;
    // Without P2P every byte crosses PCIe twice.
    let link = if job.pcie.is_some_and(|it| !it.p2p) { link / 2.0 } else { link };
    [link, job.narrowest_exit() / f64::from(job.layout.gpus_per_domain)]
        .map(|rate| (rate.as_gigabytes_per_second() * 8.0).round() as u32)
}

/// Whether uplinks, a cap or a slow link set a rate. Their effects are derived.
pub(super) fn is_impaired(cluster: &Cluster, job: &Job) -> bool {
    cluster.node.slow_link < 1.0 || job.narrowest_exit() < job.layout.wired_exit
}

/// The forced choices as one word.
pub(super) fn choices(Forced { algorithm, protocol, channels }: Forced) -> String {
    let (algorithm, protocol) = (algorithm.map(|it| it.name()), protocol.map(|it| it.name()));
    let channels = channels.map(|count| count.to_string());
    let words: Vec<&str> =
        [algorithm, protocol, channels.as_deref()].into_iter().flatten().collect();
    if words.is_empty() { UNFORCED.into() } else { words.join("/") }
}

impl Footprint {
    pub(crate) fn new(
        name: &str,
        cluster: &Cluster,
        job: &Job,
        sizes: impl IntoIterator<Item = Bytes>,
    ) -> Self {
        let mut sizes: Vec<Bytes> = sizes.into_iter().collect();
        sizes.sort_unstable();
        sizes.dedup();
        Self {
            name: name.into(),
            gpu: cluster.node.gpu.name.clone(),
            wiring: job.hardware.wiring,
            transport: job.hardware.transport,
            rates: rates(cluster, job),
            collective: job.collective,
            forced: choices(job.forced),
            domains: job.layout.domains,
            gpus_per_domain: job.layout.gpus_per_domain,
            sizes,
            misses: Vec::new(),
        }
    }

    /// Doublings between its shape and the job's.
    pub(super) fn distance(&self, job: &Job) -> f64 {
        let doublings = |a: u32, b: u32| (f64::from(a) / f64::from(b)).log2().abs();
        doublings(self.domains, job.layout.domains)
            + doublings(self.gpus_per_domain, job.layout.gpus_per_domain)
    }

    pub(super) fn reach(&self, size: Bytes) -> Reach {
        match self.sizes.binary_search(&size) {
            Ok(_) => Reach::Measured,
            Err(place) if place > 0 && place < self.sizes.len() => Reach::Interpolated,
            Err(_) => Reach::Extrapolated,
        }
    }
}

/// One line of words, since a table for each run would slow every start of the program.
impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, gpu, wiring, rates: [link, exit], collective, forced, .. } = self;
        let network = self.transport.map_or(NO_NETWORK, Transport::name);
        write!(f, "{name} {gpu} {wiring} {network} {link} {exit} {collective} {forced}")?;
        write!(f, " {} {}", self.domains, self.gpus_per_domain)?;
        self.sizes.iter().try_for_each(|size| write!(f, " {}", size.get()))?;
        self.misses.iter().try_for_each(|(size, ratio)| write!(f, " {}*{ratio:.2}", size.get()))
    }
}

impl FromStr for Footprint {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let garbled = || Error::new(format!("the run `{line}` is garbled"), "write the file again");
        let words: Vec<&str> = line.split(' ').collect();
        let [name, gpu, wiring, network, link, exit, collective, forced, domains, gpus, sizes @ ..] =
            &words[..]
        else {
            return Err(garbled());
        };
        let count = |word: &str| word.parse().ok().filter(|&count| count > 0).ok_or_else(garbled);
        let rate = |word: &str| word.parse().map_err(|_| garbled());
        let size = |word: &str| word.parse().map(Bytes::new).map_err(|_| garbled());
        let miss = |word: &&str| {
            let (at, ratio) = word.split_once('*').ok_or_else(garbled)?;
            Ok((size(at)?, ratio.parse().map_err(|_| garbled())?))
        };
        let (sizes, misses) = sizes.split_at(sizes.partition_point(|word| !word.contains('*')));
        Ok(Self {
            name: (*name).into(),
            gpu: (*gpu).into(),
            wiring: wiring.parse()?,
            transport: (*network != NO_NETWORK).then(|| network.parse()).transpose()?,
            rates: [rate(link)?, rate(exit)?],
            collective: collective.parse()?,
            forced: (*forced).into(),
            domains: count(domains)?,
            gpus_per_domain: count(gpus)?,
            sizes: sizes.iter().copied().map(size).collect::<Result<_>>()?,
            misses: misses.iter().map(miss).collect::<Result<_>>()?,
        })
    }
}
