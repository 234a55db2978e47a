//! `collcost validate`.

use super::Outcome;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args) -> Result<Outcome> {
    Err(Error::new("`validate` is not built yet", "use another command"))
}
