//! `collcost fit-defaults`.

use std::path::PathBuf;

use super::{Outcome, output};
use crate::calibrate::fit_defaults;
use crate::measure::dataset;
use crate::{Result, files};

/// Fit the default model's parameters to the runs of many sites, for use with `--defaults`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  collcost fit-defaults datasets/ our-sites/ -o defaults.toml")]
pub(super) struct Args {
    /// Dataset files or folders [default: the built-in datasets]
    #[arg(value_name = "DATASET")]
    datasets: Vec<PathBuf>,

    /// Write the parameters to this file
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,

    /// Sites to leave out, so that they can test the fit
    #[arg(long, value_name = "SITES", value_delimiter = ',')]
    without: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let (entries, read) = dataset::load_all(&args.datasets)?;
    files::refuse_overwriting(&args.file, &read)?;
    let fit = fit_defaults(&dataset::without_sites(&entries, &args.without)?)?;
    files::write_atomically(&args.file, fit.defaults.to_text().as_bytes(), &read)?;
    output::print(&format!(
        "Fitted {} rows of {} runs from {} sites. The other {} runs are faulty, tuned, or on hardware \
         that is not stated.\n",
        fit.rows,
        fit.runs_fitted,
        fit.sites,
        fit.runs_given - fit.runs_fitted
    ))?;
    Ok(Outcome::Fine)
}
