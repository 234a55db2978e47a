//! Where runs were measured, and how a prediction stands to them.

use std::fmt;
use std::str::FromStr;

use super::Job;
use crate::model::{Reach, Support};
use crate::topology::{Transport, Wiring};
use crate::{Bytes, Collective, Error, Result};

const NO_NETWORK: &str = "none";

/// What one run covered, without its times.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Footprint {
    pub name: String,
    gpu: String,
    wiring: Wiring,
    transport: Option<Transport>,
    pub(super) collective: Collective,
    domains: u32,
    gpus_per_domain: u32,
    /// Rising.
    sizes: Vec<Bytes>,
}

impl Footprint {
    pub(crate) fn new(
        name: &str,
        gpu: &str,
        job: &Job,
        sizes: impl IntoIterator<Item = Bytes>,
    ) -> Self {
        let mut sizes: Vec<Bytes> = sizes.into_iter().collect();
        sizes.sort_unstable();
        sizes.dedup();
        Self {
            name: name.into(),
            gpu: gpu.into(),
            wiring: job.hardware.wiring,
            transport: job.hardware.transport,
            collective: job.collective,
            domains: job.layout.domains,
            gpus_per_domain: job.layout.gpus_per_domain,
            sizes,
        }
    }

    /// Doublings between its shape and the job's.
    pub(super) fn distance(&self, job: &Job) -> f64 {
        let doublings = |a: u32, b: u32| (f64::from(a) / f64::from(b)).log2().abs();
        doublings(self.domains, job.layout.domains)
            + doublings(self.gpus_per_domain, job.layout.gpus_per_domain)
    }

    fn reach(&self, size: Bytes) -> Reach {
        match self.sizes.binary_search(&size) {
            Ok(_) => Reach::Measured,
            Err(place) if place > 0 && place < self.sizes.len() => Reach::Interpolated,
            Err(_) => Reach::Extrapolated,
        }
    }
}

/// The runs most like one job. Each respect is judged among the runs that match in those before it.
#[derive(Debug, Clone)]
pub(super) struct Nearest<'a> {
    hardware: Reach,
    collective: Reach,
    scale: Reach,
    runs: Vec<&'a Footprint>,
}

impl<'a> Nearest<'a> {
    /// `is_pooled` says that the job's GPU family and network kind each had runs, if not together.
    pub(super) fn among(
        mut runs: Vec<&'a Footprint>,
        gpu: &str,
        job: &Job,
        is_pooled: bool,
    ) -> Self {
        let mut narrow = |is_alike: &dyn Fn(&Footprint) -> bool| {
            let any = runs.iter().any(|run| is_alike(run));
            runs.retain(|run| !any || is_alike(run));
            any
        };
        narrow(&|run| run.transport.is_some() == job.crosses_network());
        let matches = [
            narrow(&|run| run.transport == job.hardware.transport),
            narrow(&|run| run.wiring == job.hardware.wiring),
            narrow(&|run| run.gpu == gpu),
        ];
        let hardware = match (matches == [true; 3], is_pooled && matches[0]) {
            (true, _) => Reach::Measured,
            (false, true) => Reach::Interpolated,
            (false, false) => Reach::Extrapolated,
        };
        let has_collective = narrow(&|run| run.collective == job.collective);
        let collective = if has_collective { Reach::Measured } else { Reach::Extrapolated };
        let scale = scale(&runs, job);
        let least = runs.iter().map(|run| run.distance(job)).fold(f64::INFINITY, f64::min);
        runs.retain(|run| run.distance(job) <= least);
        Self { hardware, collective, scale, runs }
    }

    pub(super) fn support(&self, size: Bytes) -> Support {
        let nearest =
            self.runs.iter().min_by_key(|run| (run.reach(size), usize::MAX - run.sizes.len()));
        let Self { hardware, collective, scale, .. } = *self;
        let size = nearest.map_or(Reach::Extrapolated, |run| run.reach(size));
        let overall = hardware.max(collective).max(scale).max(size);
        Support {
            overall,
            hardware,
            collective,
            scale,
            size,
            nearest_run: nearest.map(|run| run.name.clone()),
        }
    }
}

fn scale(runs: &[&Footprint], job: &Job) -> Reach {
    let is_between = |count: fn(&Footprint) -> u32, own: u32| {
        runs.iter().any(|run| count(run) <= own) && runs.iter().any(|run| count(run) >= own)
    };
    if runs.iter().any(|run| run.distance(job) == 0.0) {
        Reach::Measured
    } else if is_between(|run| run.domains, job.layout.domains)
        && is_between(|run| run.gpus_per_domain, job.layout.gpus_per_domain)
    {
        Reach::Interpolated
    } else {
        Reach::Extrapolated
    }
}

/// One line of words, since a table for each run would slow every start of the program.
impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, gpu, wiring, collective, domains, gpus_per_domain, .. } = self;
        let network = self.transport.map_or(NO_NETWORK, Transport::name);
        write!(f, "{name} {gpu} {wiring} {network} {collective} {domains} {gpus_per_domain}")?;
        self.sizes.iter().try_for_each(|size| write!(f, " {}", size.get()))
    }
}

impl FromStr for Footprint {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let garbled = || Error::new(format!("the run `{line}` is garbled"), "write the file again");
        let words: Vec<&str> = line.split(' ').collect();
        let [name, gpu, wiring, network, collective, domains, gpus, sizes @ ..] = &words[..] else {
            return Err(garbled());
        };
        let count = |word: &str| word.parse().ok().filter(|&count| count > 0).ok_or_else(garbled);
        let sizes = sizes.iter().map(|word| word.parse().map(Bytes::new).map_err(|_| garbled()));
        Ok(Self {
            name: (*name).into(),
            gpu: (*gpu).into(),
            wiring: wiring.parse()?,
            transport: (*network != NO_NETWORK).then(|| network.parse()).transpose()?,
            collective: collective.parse()?,
            domains: count(domains)?,
            gpus_per_domain: count(gpus)?,
            sizes: sizes.collect::<Result<_>>()?,
        })
    }
}
