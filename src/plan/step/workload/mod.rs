//! A workload as its user wrote it: every key optional, and none yet checked against another.

mod file;
mod value;

use std::sync::Arc;

pub(crate) use value::{Count, Mode, Portion, Positive, Precision, Sharding, Share, Switch, Team};

use crate::text::split_assignment;
use crate::{Algorithm, Bytes, Collective, Error, Result, Time};

/// Layers, buckets and listed collectives are simulated one by one, so their number is bounded.
const MOST_PARTS: u64 = 10_000;
const MOST_RANKS: u64 = u32::MAX as u64;
const MOST_THINGS: u64 = 1_000_000_000_000_000;

/// Declares a table of optional keys, each parsed from text by its type.
macro_rules! keys {
    ($(#[$meta:meta])* struct $table:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq)]
        pub(crate) struct $table {
            $($(#[$doc])* pub $key: Option<$type>,)+
        }

        impl $table {
            pub(crate) const NAMES: &[&str] = &[$(stringify!($key)),+];

            pub(crate) fn set(&mut self, key: &str, text: &str) -> Result<()> {
                let about_key = |error: Error| error.about(key);
                match key.to_lowercase().replace('-', "_").as_str() {
                    $(stringify!($key) => self.$key = Some(text.trim().parse().map_err(about_key)?),)+
                    _ => return Err(Error::unknown("key", key, Self::NAMES.iter().copied())),
                }
                Ok(())
            }
        }
    };
    ($(#[$meta:meta])* overlaid struct $table:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)+ }) => {
        keys! { $(#[$meta])* struct $table { $($(#[$doc])* $key: $type,)+ } }

        impl $table {
            /// The names of the keys that have a value.
            pub(crate) fn given(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$key.map(|_| stringify!($key))),+].into_iter().flatten()
            }

            /// Takes every value that `other` has.
            pub(crate) fn overlay(&mut self, other: &Self) {
                $(self.$key = other.$key.or(self.$key);)+
            }
        }
    };
}

keys! {
    /// The top-level keys, which docs/step.md describes.
    overlaid struct Keys {
        mode: Mode,
        parameters: Count<MOST_THINGS>,
        precision: Precision,
        gradient_precision: Precision,
        layers: Count<MOST_PARTS>,
        hidden: Count<MOST_RANKS>,
        experts: Count<MOST_RANKS>,
        top_k: Count<MOST_RANKS>,
        expert_parameters: Count<MOST_THINGS>,
        expert_layers: Count<MOST_PARTS>,
        tokens: Count<MOST_THINGS>,
        microbatch_tokens: Count<MOST_THINGS>,
        tp: Count<MOST_RANKS>,
        pp: Count<MOST_RANKS>,
        dp: Count<MOST_RANKS>,
        ep: Count<MOST_RANKS>,
        interleave: Count<MOST_PARTS>,
        sharding: Sharding,
        buckets: Count<MOST_PARTS>,
        overlap: Switch,
        compute: Time,
        compute_gpus: Count<MOST_RANKS>,
        compute_on: value::GpuName,
        peak_tflops: value::Tflops,
        efficiency: Share,
        flops_per_token: Positive,
        update: Time,
        straggler: Time,
        budget: Portion,
    }
}

keys! {
    struct ListedKeys {
        name: value::Label,
        collective: Collective,
        size: Bytes,
        count: Count<MOST_RANKS>,
        group: Team,
        ready: Portion,
        algorithm: Algorithm,
    }
}

/// One `[[collectives]]` table.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Listed {
    pub name: String,
    pub collective: Collective,
    pub size: Bytes,
    pub count: u64,
    pub team: Team,
    /// How far compute has got when it can start. Without one, compute waits for it.
    pub ready: Option<Portion>,
    pub algorithm: Option<Algorithm>,
    pub line: usize,
}

/// One step of a job: a model and its parallel degrees, or a list of collectives.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Workload {
    pub keys: Keys,
    source: Arc<Source>,
}

/// What no setting changes, so that the copies in a sweep share it.
#[derive(Debug, PartialEq)]
struct Source {
    name: String,
    /// The keys as the file has them, to tell which were overridden since.
    keys: Keys,
    lines: Vec<(String, usize)>,
    listed: Vec<Listed>,
}

impl Workload {
    /// Overrides one key from `key=value`.
    pub(crate) fn assign(&mut self, assignment: &str) -> Result<()> {
        let (key, value) = split_assignment(assignment, "tp=4")?;
        self.keys.set(key.trim_start_matches("workload."), value)
    }

    pub(crate) fn listed(&self) -> &[Listed] {
        &self.source.listed
    }

    /// An error about `key`, with the line that holds it.
    pub(crate) fn refuse(&self, key: &str, cause: impl Into<String>, fix: &str) -> Error {
        let error = Error::new(cause, fix).about(key).in_file(&self.source.name);
        let line = self.source.lines.iter().find(|(name, _)| name == key);
        match line.filter(|_| self.keys == self.source.keys) {
            Some(&(_, line)) => error.at_line(line),
            None => error,
        }
    }

    /// Names the table that `error` is about.
    pub(crate) fn locate(&self, error: Error, listed: &Listed) -> Error {
        error.in_file(&self.source.name).at_line(listed.line)
    }
}
