//! The flags that choose a model and its parameters.

use std::path::PathBuf;

use crate::calibrate::{ChosenModel, ModelChoice};
use crate::model::Formulas;
use crate::{Algorithm, Forced, Model, Protocol, Result};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// `nccl` (what NCCL runs; the default) or `classic` (the textbook α-β formulas)
    #[arg(long, value_name = "NAME")]
    model: Option<Formulas>,
    /// A file written by `collcost calibrate`. It implies its own model
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// A file that replaces the built-in fitted parameters
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// Override one parameter of the model, such as network.alpha=5us. Repeatable
    #[arg(long = "param", value_name = "KEY=VALUE")]
    parameters: Vec<String>,
}

impl ModelArgs {
    pub(super) fn model(&self) -> Result<Model> {
        Ok(self.load()?.model)
    }

    /// The model with its calibration. Warnings about the files go to standard error.
    pub(super) fn load(&self) -> Result<ChosenModel> {
        let chosen = self.choice().load()?;
        chosen.model.cautions().iter().for_each(super::output::warn);
        Ok(chosen)
    }

    /// The files that these flags name, which no output may overwrite.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        self.choice().inputs()
    }

    pub(super) fn choice(&self) -> ModelChoice {
        ModelChoice {
            formulas: self.model,
            calibration: self.calibration.clone(),
            defaults: self.defaults.clone(),
            parameters: self.parameters.clone(),
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ForcedArgs {
    /// Force an algorithm, such as ring, tree or nvls, as NCCL_ALGO does
    #[arg(long, value_name = "NAME")]
    algo: Option<Algorithm>,
    #[command(flatten)]
    tuning: TuningArgs,
}

// The choices other than the algorithm, for `predict`, whose `--algo` can also compare.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct TuningArgs {
    /// Force a protocol (ll, ll128 or simple), as NCCL_PROTO does
    #[arg(long, value_name = "NAME")]
    proto: Option<Protocol>,
    /// Limit the channels, as NCCL_MAX_NCHANNELS does
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    channels: Option<u32>,
}

impl ForcedArgs {
    pub(super) fn forced(&self) -> Forced {
        self.tuning.forcing(self.algo)
    }
}

impl TuningArgs {
    pub(super) fn forcing(&self, algorithm: Option<Algorithm>) -> Forced {
        Forced { algorithm, protocol: self.proto, channels: self.channels }
    }
}
