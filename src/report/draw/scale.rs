//! From values to positions, and where the ticks go.

use crate::report::Axis;
use crate::report::chart::Unit;
use crate::units::significant;
use crate::{Bytes, Time};

/// Beyond these, a value is a mistake, and arithmetic on it could overflow.
const LARGEST: f64 = 1e30;
const SMALLEST: f64 = 1e-30;
/// A linear scale spans at least this share of its values, so that ticks differ in three digits.
const NARROWEST_SHARE: f64 = 0.1;
const DIGITS: i32 = 3;

/// A range of values on an axis.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    unit: Unit,
    log: bool,
    /// Logarithms to base 2, on a log scale.
    low: f64,
    high: f64,
}

pub(super) fn is_drawable(axis: &Axis, value: f64) -> bool {
    (if axis.log { SMALLEST } else { -LARGEST }..=LARGEST).contains(&value)
}

impl Scale {
    /// The scale that just holds the drawable `values`, if there are any.
    pub(super) fn over(axis: &Axis, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut scale = Self { unit: axis.unit, log: axis.log, low: f64::MAX, high: f64::MIN };
        for value in values.into_iter().filter(|&value| is_drawable(axis, value)) {
            scale.low = scale.low.min(scale.along(value));
            scale.high = scale.high.max(scale.along(value));
        }
        (scale.low <= scale.high).then(|| scale.widened())
    }

    fn widened(self) -> Self {
        let size = self.low.abs().max(self.high.abs());
        let narrowest = match self.unit {
            Unit::Bytes | Unit::Count if self.log => 2.0,
            _ if self.log => 1.0,
            _ if size < SMALLEST => return Self { low: 0.0, high: 1.0, ..self },
            _ => size * NARROWEST_SHARE,
        };
        let lack = (narrowest - (self.high - self.low)).max(0.0) / 2.0;
        Self { low: self.low - lack, high: self.high + lack, ..self }
    }

    /// Takes in zero, if the scale is linear, so that lengths compare honestly.
    pub(super) fn with_zero(self) -> Self {
        if self.log {
            self
        } else {
            Self { low: self.low.min(0.0), high: self.high.max(0.0), ..self }
        }
    }

    /// Adds `share` of the range at each end, but not beyond a zero.
    pub(super) fn padded(self, share: f64) -> Self {
        let pad =
            |end: f64| if end == 0.0 && !self.log { 0.0 } else { share * (self.high - self.low) };
        Self { low: self.low - pad(self.low), high: self.high + pad(self.high), ..self }
    }

    fn along(self, value: f64) -> f64 {
        if self.log { value.max(SMALLEST).log2() } else { value }
    }

    /// How far along the scale `value` lies, from 0 to 1.
    pub(super) fn share(self, value: f64) -> f64 {
        ((self.along(value) - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    pub(super) fn label(self, value: f64) -> String {
        const LONGEST_NUMBER: f64 = 1e7;
        const SHORTEST_NUMBER: f64 = 1e-4;
        let is_short = (SHORTEST_NUMBER..LONGEST_NUMBER).contains(&value.abs());
        match self.unit {
            _ if value == 0.0 => "0".into(),
            Unit::Bytes if value >= 1.0 => Bytes::new(value.round() as u64).to_string(),
            Unit::Micros => Time::from_micros(value).to_string(),
            Unit::Percent => significant(value, DIGITS) + "%",
            _ if is_short => significant(value, DIGITS),
            _ => format!("{value:.2e}").replace(".00e", "e"),
        }
    }

    /// At most `most` round values, each with its share of the scale and its label.
    pub(super) fn ticks(self, most: usize) -> Vec<(f64, String)> {
        let most = most.max(3);
        let values = match self.unit {
            Unit::Bytes | Unit::Count if self.log => self.powers_of_two(most),
            _ if self.log => self.decades(most),
            _ => multiples(self.low, self.high, most),
        };
        values.into_iter().map(|value| (self.share(value), self.label(value))).collect()
    }

    fn powers_of_two(self, most: usize) -> Vec<f64> {
        // These strides keep 1 KiB, 1 MiB and 1 GiB among the ticks.
        let strides: &[i32] = if self.unit == Unit::Bytes {
            &[1, 2, 5, 10, 20, 40]
        } else {
            &[1, 2, 3, 4, 5, 10, 40]
        };
        let exponents = (self.low.ceil() as i32).max(0)..=self.high.floor() as i32;
        let every = |stride: &i32| -> Vec<f64> {
            exponents.clone().filter(|it| it % stride == 0).map(|it| 2f64.powi(it)).collect()
        };
        strides.iter().map(every).find(|ticks| ticks.len() <= most).unwrap_or_default()
    }

    fn decades(self, most: usize) -> Vec<f64> {
        const PATTERNS: [(&[f64], i32); 7] = [
            (&[1.0, 2.0, 5.0], 1),
            (&[1.0, 3.0], 1),
            (&[1.0], 1),
            (&[1.0], 2),
            (&[1.0], 3),
            (&[1.0], 6),
            (&[1.0], 24),
        ];
        let (low, high) = (self.low.exp2(), self.high.exp2());
        if high / low < 10.0 {
            return multiples(low, high, most);
        }
        let pattern = |(leads, stride): (&[f64], i32)| -> Vec<f64> {
            (low.log10().floor() as i32..=high.log10().ceil() as i32)
                .filter(|exponent| exponent % stride == 0)
                .flat_map(|exponent| leads.iter().map(move |lead| lead * 10f64.powi(exponent)))
                .filter(|&value| (self.low..=self.high).contains(&value.log2()))
                .collect()
        };
        PATTERNS.into_iter().map(pattern).find(|ticks| ticks.len() <= most).unwrap_or_default()
    }
}

/// The multiples of the smallest step of 1, 2 or 5 × 10ⁿ that gives at most `most` of them.
fn multiples(low: f64, high: f64, most: usize) -> Vec<f64> {
    let decade = 10f64.powf(((high - low) / most as f64).log10().floor());
    let every = |step: f64| -> Vec<f64> {
        let counts = (low / step).ceil() as i64..=(high / step).floor() as i64;
        counts.map(|count| count as f64 * step).collect()
    };
    let candidates = [1.0, 2.0, 5.0, 10.0, 20.0].into_iter().map(|lead| every(lead * decade));
    candidates.into_iter().find(|ticks| ticks.len() <= most).unwrap_or_default()
}
