//! NCCL's environment variables, and the choices that they force. No other variable is ever kept.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Benchmark;
use super::limits::{FACTS, clipped};
use crate::Forced;

/// Each variable's values. There are several only where ranks or lines disagree.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Variables(BTreeMap<String, BTreeSet<String>>);

const MOST_VALUES: usize = 8;

/// Sites name their own credentials after NCCL too, as in `NCCL_TESTS_UPLOAD_TOKEN`.
fn is_kept(name: &str) -> bool {
    const SECRET: &[&str] = &["TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY", "APIKEY", "_AUTH"];
    (name.starts_with("NCCL_") || name.starts_with("RCCL_"))
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !SECRET.iter().any(|word| name.contains(word))
}

impl Variables {
    pub(super) fn add(&mut self, name: &str, value: &str) {
        let (name, value) = (clipped(name), clipped(value));
        if let Some(values) = self.0.get_mut(name) {
            if values.len() < MOST_VALUES && !values.contains(value) {
                values.insert(value.into());
            }
        } else if self.0.len() < FACTS && is_kept(name) {
            self.0.insert(name.into(), BTreeSet::from([value.into()]));
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Takes from `weaker` the variables that are not set here.
    pub(super) fn fill_from(&mut self, weaker: &Self) {
        for (name, values) in &weaker.0 {
            self.0.entry(name.clone()).or_insert_with(|| values.clone());
        }
    }

    /// The variable's value, if it has exactly one.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).filter(|values| values.len() == 1)?.first().map(String::as_str)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &BTreeSet<String>)> {
        self.0.iter().map(|(name, values)| (name.as_str(), values))
    }

    pub(super) fn number(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }

    /// What leaves NCCL exactly one choice for `benchmark`.
    pub(super) fn forced(&self, benchmark: Benchmark) -> Forced {
        // Point-to-point operations ignore all of these.
        use Benchmark::{AllGather, AllReduce, Broadcast, Reduce, ReduceScatter};
        if !matches!(benchmark, AllReduce | AllGather | ReduceScatter | Broadcast | Reduce) {
            return Forced::default();
        }
        let choice = |name| only_choice(self.get(name)?, benchmark);
        let caps = ["NCCL_MAX_NCHANNELS", "NCCL_MAX_NRINGS", "NCCL_MAX_CTAS"];
        Forced {
            algorithm: choice("NCCL_ALGO").and_then(|name| name.parse().ok()),
            protocol: choice("NCCL_PROTO").and_then(|name| name.parse().ok()),
            channels: caps.iter().filter_map(|cap| self.number(cap)).filter(|&cap| cap > 0).min(),
        }
    }
}

/// The one name that a value such as `Ring` or `ring,tree;allreduce:tree` allows `benchmark`.
fn only_choice(value: &str, benchmark: Benchmark) -> Option<&str> {
    let list = value.rsplit(';').find_map(|part| match part.split_once(':') {
        Some((function, list)) => (function.parse() == Ok(benchmark)).then_some(list),
        None => Some(part).filter(|part| !part.trim().is_empty()),
    })?;
    (!list.contains([',', '^'])).then_some(list)
}
