//! The statistics of one size's repeats.

use crate::Time;
use crate::measure::log::{Iterations, Point};

/// Above this coefficient of variation, a slowdown gets no exact figure.
pub(super) const NOISY_CV_PERCENT: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Spread {
    /// Rows of this size, over cycles and files.
    pub rows: usize,
    /// Its times: one for each row, or for each iteration where those are given.
    pub samples: usize,
    pub median: Time,
    /// By nearest rank, like `p95`.
    pub quartiles: (Time, Time),
    pub p95: Option<Time>,
    /// From per-iteration columns, which give no P95.
    pub p99: Option<Time>,
    /// The sample standard deviation over the mean.
    pub cv_percent: Option<f64>,
    /// The P95, or the second slowest if that is less, so that a lone spike makes no tail.
    pub repeated_worst: Option<Time>,
}

impl Spread {
    /// `points` is not empty.
    pub(super) fn of(points: &[&Point]) -> Self {
        const FEWEST_FOR_A_TAIL: usize = 5;
        let mut times: Vec<f64> = points.iter().flat_map(|point| samples(point)).collect();
        times.sort_by(f64::total_cmp);
        let count = times.len();
        let at = |percent: usize| Time::from_micros(times[(count * percent).div_ceil(100) - 1]);
        let column = |cell: fn(&Iterations) -> f64| {
            lower_median(points.iter().filter_map(|point| point.iterations.as_deref()).map(cell))
        };
        let between_rows = (count > 1).then(|| cv_percent(&times));
        Self {
            rows: points.len(),
            samples: count,
            median: Time::from_micros(times[(count - 1) / 2].midpoint(times[count / 2])),
            quartiles: (at(25), at(75)),
            p95: (count > 1).then(|| at(95)),
            p99: column(|it| it.p99.as_micros())
                .filter(|_| count == points.len())
                .map(Time::from_micros),
            cv_percent: between_rows.into_iter().chain(column(|it| it.cv_percent)).reduce(f64::max),
            repeated_worst: (count >= FEWEST_FOR_A_TAIL)
                .then(|| at(95).min(Time::from_micros(times[count - 2]))),
        }
    }

    pub(super) fn is_noisy(&self) -> bool {
        self.cv_percent.is_some_and(|cv| cv > NOISY_CV_PERCENT)
    }
}

fn samples(point: &Point) -> impl Iterator<Item = f64> {
    let each = point.iterations.as_ref().map(|it| it.samples.as_slice());
    let usable = |each: &&[Time]| !each.is_empty() && each.iter().all(|&time| time > Time::ZERO);
    each.filter(usable).unwrap_or(std::slice::from_ref(&point.time)).iter().map(|it| it.as_micros())
}

fn cv_percent(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value / mean - 1.0).powi(2)).sum();
    100.0 * (squares / (count - 1.0)).sqrt()
}

/// Of two middle values it takes the lower, so that a spike is never chosen.
pub(super) fn lower_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
