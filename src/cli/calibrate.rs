//! `collcost calibrate`.

use std::path::PathBuf;

use super::Outcome;
use super::output::OutputArgs;
use super::source_args::SourceArgs;
use crate::calibrate::{Calibration, Inputs, Request};
use crate::model::Formulas;
use crate::report::{Format, views};
use crate::validate::Bands;
use crate::{Result, files};

/// Fit the model to nccl-tests logs, and save it for `predict --calibration`
///
/// Each log's own nodes, GPUs and launch mode apply; the cluster gives the hardware. With no
/// cluster, the GPU comes from the log.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  collcost calibrate --cluster ours.toml 1n.log 2n.log 4n.log -o fitted.toml
  collcost calibrate gb200-18n72g-mnnvl-coreweave --model classic --algo ring")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// Logs, folders, `-`, dataset files, ids of built-in runs, or an earlier calibration
    #[arg(value_name = "LOG", required = true)]
    inputs: Vec<PathBuf>,

    /// Write the calibration to this file
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,

    /// The edges of the size bands that errors are given for
    #[arg(long, value_name = "SIZES", default_value_t)]
    bands: Bands,

    #[command(flatten)]
    sources: SourceArgs,

    /// `nccl` (what NCCL runs; the default) or `classic` (the textbook α-β formulas)
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    model: Option<Formulas>,

    /// A file that replaces the built-in fitted parameters, which the fit starts from
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    defaults: Option<PathBuf>,

    /// Search one parameter in this range, such as network.alpha=0..50us. Equal ends, or one
    /// value, pin it. Repeatable
    #[arg(long = "range", value_name = "KEY=LOW..HIGH", help_heading = "Model")]
    ranges: Vec<String>,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let inputs = Inputs::read(args.sources.sources(args.inputs)?)?;
    let read = [inputs.files.clone(), Vec::from_iter(args.defaults.clone())].concat();
    args.file.iter().try_for_each(|file| files::refuse_overwriting(file, &read))?;
    let kept = [read.clone(), Vec::from_iter(args.file.clone())].concat();
    args.output.check(&kept)?;
    let request = Request {
        formulas: args.model,
        defaults: args.defaults,
        ranges: args.ranges,
        bands: args.bands,
    };
    let (calibration, report) = Calibration::fit(inputs, &request)?;
    args.file.iter().try_for_each(|file| calibration.save(file, &read))?;
    let document = || views::calibrate::document(&report, args.file.as_deref());
    args.output.emit(&report, &report.parameters, &report.warnings, document, &kept)?;
    Ok(Outcome::Fine)
}
