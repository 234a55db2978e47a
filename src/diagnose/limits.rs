//! What the user allows before a run counts as slow.

use std::str::FromStr;

use crate::validate::Bands;
use crate::{Bandwidth, Bytes, Error, Result};

/// The share by which a time may grow. Parsed from a percentage.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Tolerance(f64);

impl FromStr for Tolerance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const MOST_PERCENT: f64 = 1e6;
        match text.trim_end_matches('%').trim().parse() {
            Ok(percent @ 0.0..=MOST_PERCENT) => Ok(Self(percent / 100.0)),
            _ => Err(Error::new(format!("`{text}` is no tolerance"), "write 10 or 10% for 10%")),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Tolerances {
    pub(super) bands: Bands,
    small: Tolerance,
    other: Tolerance,
}

impl Tolerances {
    const USUAL: Tolerance = Tolerance(0.10);
    /// Small messages vary this many times as much from run to run.
    const SMALL_FACTOR: f64 = 2.0;

    pub(crate) fn new(bands: Bands, other: Option<Tolerance>, small: Option<Tolerance>) -> Self {
        let other = other.unwrap_or(Self::USUAL);
        Self { bands, other, small: small.unwrap_or(Tolerance(other.0 * Self::SMALL_FACTOR)) }
    }

    pub(super) fn is_small(&self, size: Bytes) -> bool {
        self.bands.of(size).from.get() == 0
    }

    pub(super) fn at(&self, size: Bytes) -> f64 {
        if self.is_small(size) { self.small.0 } else { self.other.0 }
    }

    pub(super) fn describe(&self) -> String {
        let percent = |it: Tolerance| crate::units::significant(100.0 * it.0, 3);
        let sizes = &self.bands.of(Bytes::new(0)).sizes;
        format!(
            "Times may grow by {}%, and by {}% {sizes}.",
            percent(self.other),
            percent(self.small)
        )
    }
}

/// The least peak busbw that a run may have.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Floor(pub(super) Bandwidth);

impl FromStr for Floor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A port's `400G` is bits, which as a floor would be eight times too lax.
        if text.trim_end().ends_with(['K', 'M', 'G', 'T']) {
            let cause = format!("the busbw `{text}` may be bits or bytes");
            return Err(Error::new(cause, "write it as nccl-tests prints it, such as 400GB/s"));
        }
        text.parse().map(Self)
    }
}
