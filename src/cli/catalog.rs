//! `collcost catalog`.

use super::Outcome;
use super::output::OutputArgs;
use crate::Result;
use crate::report::{Format, views};
use crate::topology::catalog::listing;

/// List the known node presets, GPUs, links, NICs and switches, or show one with its sources
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  collcost catalog presets\n  collcost catalog h100-sxm")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// An entry, or one of presets, gpus, links, nics, switches and reads [default: everything]
    name: Option<String>,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let listing = listing::list(args.name.as_deref())?;
    let document = || views::catalog::document(&listing);
    args.output.emit(&listing, &listing.entries, &[] as &[&str], document, &[])?;
    Ok(Outcome::Fine)
}
