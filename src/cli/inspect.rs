//! `collcost inspect`.

use std::path::PathBuf;

use super::Outcome;
use super::log_args::LogArgs;
use super::output::OutputArgs;
use crate::Result;
use crate::measure::log::{Inspection, ReadOptions};
use crate::report::Format;
use crate::report::views;

const EXAMPLES: &str = "\
Examples:
  collcost inspect logs/                     list every run in a folder
  collcost inspect job.log --run 3           show the rows of one run
  collcost inspect times.csv --collective all_reduce --ranks 16 --format json";

/// Show what is read from nccl-tests logs: their runs, rows and debug lines
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// Logs, JSON or CSV files (gzipped or not), folders of them, or - for standard input
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,

    /// The number of nodes, for a log that lists no hosts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    nodes: Option<u32>,

    #[command(flatten)]
    reading: LogArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let options = ReadOptions { nodes: args.nodes, ..args.reading.options() };
    let inspection = Inspection::read(&args.logs, &options)?;
    let inputs = &inspection.files;
    let document = || views::inspect::document(&inspection);
    args.output.emit(&inspection, &inspection.rows(), &inspection.warnings(), document, inputs)?;
    Ok(Outcome::Fine)
}
