//! Predictions against measured runs: errors per band, and the gate on them.

mod bands;
mod errors;

pub(crate) use bands::{Band, Bands};
pub(crate) use errors::{BandError, Errors};
