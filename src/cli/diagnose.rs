//! `collcost diagnose`.

use std::path::PathBuf;

use super::Outcome;
use super::cluster_args::ClusterArgs;
use super::log_args::LogArgs;
use super::model_args::ModelArgs;
use super::output::OutputArgs;
use crate::Result;
use crate::diagnose::{Floor, Request, Tolerance, Tolerances};
use crate::report::views;
use crate::validate::Bands;

const EXAMPLES: &str = "\
Examples:
  collcost diagnose run.log --node dgx-h100
  collcost diagnose today.log today-debug.log --against good.log --against good-debug.log
  collcost diagnose acceptance/ --min-busbw 450GB/s --report junit.xml";

/// Say whether a cluster is healthy and what made it slower, and gate it in CI
///
/// Holds nccl-tests logs against a healthy cluster of their kind, against earlier logs, and against
/// each other, and looks for wrong results, hangs, tails and fallbacks. Exits with 1 if it finds
/// any. This gates a cluster; to gate the model, use `collcost validate`.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Logs or folders of logs, with any separate debug runs; `-` reads standard input
    #[arg(value_name = "LOG", required = true)]
    paths: Vec<PathBuf>,

    /// An earlier log, or a folder of them, to compare with; repeatable
    #[arg(long, value_name = "LOG")]
    against: Vec<PathBuf>,

    /// The edges between the bands of sizes [default: 1MiB,64MiB]
    #[arg(long, value_name = "SIZES")]
    bands: Option<Bands>,

    /// The percentage by which a time may grow [default: 10]
    #[arg(long, value_name = "PERCENT", help_heading = "Gate")]
    tolerance: Option<Tolerance>,

    /// The same for the band of the smallest sizes [default: twice --tolerance]
    #[arg(long, value_name = "PERCENT", help_heading = "Gate")]
    latency_tolerance: Option<Tolerance>,

    /// The least peak busbw that a run may have, such as 450GB/s
    #[arg(long, value_name = "RATE", help_heading = "Gate")]
    min_busbw: Option<Floor>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    logs: LogArgs,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let bands = args.bands.unwrap_or_default();
    let request = Request {
        logs: args.paths,
        against: args.against,
        options: args.logs.options(),
        cluster: args.cluster.is_given().then(|| args.cluster.spec()).transpose()?,
        model: &args.model.model()?,
        tolerances: Tolerances::new(bands, args.tolerance, args.latency_tolerance),
        floor: args.min_busbw,
    };
    let (diagnosis, logs) = request.run()?;
    let inputs = [logs, args.cluster.inputs(), args.model.inputs()].concat();
    let document = || views::diagnose::document(&diagnosis);
    args.output.emit(&diagnosis, &diagnosis.findings, &diagnosis.warnings, document, &inputs)?;
    Ok(if diagnosis.findings.is_empty() { Outcome::Fine } else { Outcome::CheckFailed })
}
