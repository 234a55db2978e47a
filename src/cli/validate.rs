//! `collcost validate`.

use std::path::PathBuf;

use super::Outcome;
use super::model_args::ModelArgs;
use super::output::{self, OutputArgs};
use super::source_args::SourceArgs;
use crate::Result;
use crate::report::views;
use crate::validate::{Bands, Limits, Percent, Request};

const EXAMPLES: &str = "\
Examples:
  collcost validate
  collcost validate datasets/ --baseline datasets/baseline.toml
  collcost validate 32n.log --cluster ours.toml --calibration fitted.toml --max-rmspe 25,large=5";

/// Compare the model with measured runs, and gate its error in CI
///
/// Gives the RMSPE, bias and worst point per band of sizes, and says whether a fit saw the rows.
/// Exits with 1 if a limit or the baseline is exceeded. This gates the model; to gate a cluster,
/// use `collcost diagnose`.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Logs, a folder of logs and one cluster file, or datasets [default: the built-in datasets]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The edges between the bands of sizes [default: the baseline's, or 1MiB,64MiB]
    #[arg(long, value_name = "SIZES")]
    bands: Option<Bands>,

    /// The most RMSPE that a run may have, in percent: 20 in every band, or small=30,large=5
    #[arg(long, value_name = "LIMITS", help_heading = "Gate")]
    max_rmspe: Option<Limits>,

    /// Fail if a run is worse in some band than this file records, or is missing
    #[arg(long, value_name = "FILE", help_heading = "Gate")]
    baseline: Option<PathBuf>,

    /// The percentage points of RMSPE that a run may gain over the baseline [default: 0.5]
    #[arg(long, value_name = "POINTS", requires = "baseline", help_heading = "Gate")]
    tolerance: Option<Percent>,

    /// Write the baseline instead of checking against it
    #[arg(long, requires = "baseline", help_heading = "Gate")]
    update_baseline: bool,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let chosen = args.model.choice().load()?;
    let set = args.sources.sources(args.paths)?.read()?;
    let inputs = [set.files.clone(), args.model.inputs()].concat();
    let kept = [inputs.as_slice(), args.baseline.as_slice()].concat();
    args.output.check(&kept)?;
    let request = Request {
        bands: args.bands,
        limits: args.max_rmspe.unwrap_or_default(),
        baseline: args.baseline,
        tolerance: args.tolerance,
        update_baseline: args.update_baseline,
    };
    let judgement = chosen.validate(&request, &set, &inputs)?;
    let validation = &judgement.validation;
    let document = || views::validate::document(&judgement);
    args.output.emit(&judgement, &validation.rows(), &validation.warnings, document, &kept)?;
    let Some(failure) = judgement.failure() else { return Ok(Outcome::Fine) };
    output::fail(&failure);
    Ok(Outcome::CheckFailed)
}
