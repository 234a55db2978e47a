//! Predictions against measured runs: errors per band, and the gate on them.

mod bands;
mod errors;
pub(crate) mod peers;
mod point;
mod score;

pub(crate) use bands::{Band, Bands};
pub(crate) use errors::{BandError, Errors};
pub(crate) use point::Point;
pub(crate) use score::{Score, without_spikes};
