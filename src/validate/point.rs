//! One measured row beside its prediction.

use serde::Serialize;

use super::errors::Triple;
use crate::measure::Row;
use crate::{Bytes, Predictor, Time};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Point {
    #[serde(rename = "size_bytes")]
    pub size: Bytes,
    #[serde(rename = "measured_us")]
    pub measured: Time,
    #[serde(rename = "predicted_us")]
    pub predicted: Time,
    /// The ends of the 90% interval, where the model has one.
    #[serde(rename = "low_us")]
    pub low: Option<Time>,
    #[serde(rename = "high_us")]
    pub high: Option<Time>,
}

impl Point {
    /// A prediction with no interval.
    pub(crate) fn new(row: &Row, predicted: Time) -> Self {
        Self { size: row.size, measured: row.time, predicted, low: None, high: None }
    }

    pub(crate) fn predict(row: &Row, predictor: &Predictor) -> Self {
        let (low, high) = predictor.interval(row.size).unzip();
        Self { low, high, ..Self::new(row, predictor.time(row.size)) }
    }

    pub(super) fn triple(&self) -> Triple {
        (self.size, self.measured, self.predicted)
    }

    pub(super) fn is_inside(&self) -> Option<bool> {
        Some((self.low?..=self.high?).contains(&self.measured))
    }

    pub(super) fn width_percent(&self) -> Option<f64> {
        Some(100.0 * ((self.high? - self.low?) / self.predicted))
    }
}
