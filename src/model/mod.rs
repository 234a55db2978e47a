//! From a topology, parameters, a collective and a size to a time, with its terms.
//!
//! Nothing here does I/O, and [`Predictor::time`] does not allocate.

pub(crate) mod classic;
pub(crate) mod forecast;
mod prediction;
mod predictor;
#[cfg(test)]
mod schedule_check;
mod scope;
pub(crate) mod traffic;
mod warning;

pub use prediction::Prediction;
pub(crate) use prediction::{Bottleneck, Choice, Explanation, Load, Range, Reach, Support, Term};
pub use predictor::Predictor;
pub(crate) use scope::{Scope, Side};
pub(crate) use warning::Warning;

use crate::collective::named_enum;
use crate::topology::Cluster;
use crate::{Collective, Error, Forced, Result};

named_enum! {
    /// Which formulas a model uses.
    pub(crate) enum Formulas as "model" {
        Nccl = "nccl" | "default",
        Classic = "classic",
    }
}

/// Cost formulas with their parameters.
#[derive(Debug, Clone)]
pub struct Model(Parameters);

#[derive(Debug, Clone)]
enum Parameters {
    Classic(classic::Parameters),
}

impl Default for Model {
    /// The model of what NCCL runs, with parameters for a healthy cluster.
    fn default() -> Self {
        Self::classic()
    }
}

impl From<classic::Parameters> for Model {
    fn from(parameters: classic::Parameters) -> Self {
        Self(Parameters::Classic(parameters))
    }
}

impl Model {
    /// The textbook α-β formulas, with datasheet rates and no fitted parameter.
    pub fn classic() -> Self {
        classic::Parameters::default().into()
    }

    pub(crate) fn formulas(&self) -> Formulas {
        match self.0 {
            Parameters::Classic(_) => Formulas::Classic,
        }
    }

    /// Rises whenever the formulas change, so that stored files can tell.
    pub(crate) fn revision(&self) -> u32 {
        match self.0 {
            Parameters::Classic(_) => classic::REVISION,
        }
    }

    /// Whether the built-in or given defaults were fitted on rows published at `source`.
    pub(crate) fn defaults_saw(&self, _source: &str) -> bool {
        false
    }

    /// Overrides one parameter, as `--param KEY=VALUE` does.
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match &mut self.0 {
            Parameters::Classic(parameters) => parameters.set(key, value),
        }
    }

    /// Does all the work that does not depend on the size.
    pub fn predictor(
        &self,
        cluster: &Cluster,
        collective: Collective,
        forced: Forced,
    ) -> Result<Predictor<'_>> {
        let layout = cluster.layout();
        if layout.ranks < 2 {
            return Err(Error::new(
                "a job of one GPU has nothing to send",
                "use at least two GPUs",
            ));
        }
        let engine = match &self.0 {
            Parameters::Classic(parameters) => predictor::Engine::Classic(classic::Curve::new(
                parameters, cluster, &layout, collective, forced,
            )?),
        };
        Ok(Predictor { collective, layout, engine })
    }
}
