//! `collcost accuracy`.

use std::path::PathBuf;

use super::Outcome;
use super::output::OutputArgs;
use crate::Result;
use crate::calibrate::{Accuracy, MethodScore};
use crate::measure::dataset;
use crate::report::{Format, views};

/// Measure AllReduce error on sites that the fit never saw, beside other tools' formulas
///
/// The defaults are fitted again without each site, which takes a few minutes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  collcost accuracy datasets/ --plot accuracy.svg")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// Dataset files or folders [default: the built-in datasets]
    #[arg(value_name = "DATASET")]
    datasets: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let (entries, read) = dataset::load_all(&args.datasets)?;
    args.output.check(&read)?;
    let accuracy = Accuracy::measure(&entries)?;
    let rows: Vec<_> = accuracy.scores.iter().flat_map(MethodScore::rows).collect();
    let no_warnings: &[&str] = &[];
    let document = || views::accuracy::document(&accuracy);
    args.output.emit(&accuracy, &rows, no_warnings, document, &read)?;
    Ok(Outcome::Fine)
}
