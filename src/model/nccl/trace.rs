//! What a calibration's formulas left unexplained, carried to nearby sizes and shapes.
//!
//! The residual is taken to be an Ornstein-Uhlenbeck process along the logarithm of the size. Its
//! expected value then follows from the two neighbouring rows alone, and fades beyond the ends.

use arrayvec::ArrayVec;

use super::curve::Curve;
use super::{Footprint, Job};
use crate::{Bytes, Time};

/// Doublings of the size, and of the shape, over which a residual fades to 1/e.
const SIZE_REACH: f64 = 4.0;
const SHAPE_REACH: f64 = 3.0;
/// What is left of a residual on any shape but its own, however near.
const OTHER_SHAPE: f64 = 0.7;
/// Doublings of the size over which the rows tell how rough the curve is.
const ROUGHNESS_REACH: f64 = 2.0;
/// A larger residual is a cliff, which lies at other sizes on another shape.
const MOST_CARRIED: f64 = 0.3;
/// Doublings of the time that are only the rounding of stored values.
const SAME_TIME: f64 = 1e-3;
/// Neighbouring residuals differ by this much by chance. Mishaps only ever slow a row, so of any
/// further difference the slower row keeps only this share, midway between the two.
const USUAL_DIFFERENCE: f64 = 0.06;
const SLOWER_ROW_SHARE: f64 = 0.25;
const MOST_NEARBY: usize = 3;

/// The residuals of one shape's runs.
#[derive(Debug, Clone)]
pub(crate) struct Trace {
    pub footprint: Footprint,
    pub job: Job,
    /// log₂ of the size and ln(measured / fitted), by rising size. Never empty.
    pub residuals: Vec<(f64, f64)>,
    /// What the formulas gave for each row.
    fitted: Vec<(Bytes, Time)>,
    /// Sizes that are much slower than their neighbours, and not by chance.
    pub cliffs: Vec<Bytes>,
}

/// The traces that bear on one job, each with its correlation to it.
#[derive(Debug, Clone, Default)]
pub(super) struct Nearby<'a>(ArrayVec<(&'a Trace, f64), MOST_NEARBY>);

#[derive(Debug, Clone, Copy)]
pub(super) struct Correction {
    /// To be added to the logarithm of the time.
    pub shift: f64,
    /// The share of the formulas' uncertainty that remains.
    pub unexplained: f64,
}

pub(super) fn doublings(size: Bytes) -> f64 {
    size.as_f64().max(1.0).log2()
}

fn carried(residual: f64, correlation: f64) -> f64 {
    if correlation < 1.0 { residual.clamp(-MOST_CARRIED, MOST_CARRIED) } else { residual }
}

impl Trace {
    /// From the measured `rows`, by rising size, and the `curve` that was fitted to them.
    pub(crate) fn new(
        footprint: Footprint,
        job: Job,
        rows: &[(Bytes, Time)],
        curve: &Curve,
        cliffs: Vec<Bytes>,
    ) -> Self {
        let fitted: Vec<_> = rows.iter().map(|&(size, _)| (size, curve.time(size))).collect();
        let residual = |(row, fitted): (&(Bytes, Time), &(Bytes, Time))| {
            (doublings(row.0), (row.1 / fitted.1).ln())
        };
        let residuals = rows.iter().zip(&fitted).map(residual).collect();
        Self { footprint, job, residuals, fitted, cliffs }
    }

    /// The most doublings by which another fabric, a fault or an override moves a row's time.
    fn departure(&self, curve: &Curve) -> f64 {
        let moves = self.fitted.iter().map(|&(size, time)| (curve.time(size) / time).log2().abs());
        moves.fold(0.0, f64::max)
    }

    fn correlation(&self, job: &Job, curve: &Curve) -> f64 {
        let own = &self.job;
        let is_alike = (own.collective, own.forced, own.hardware)
            == (job.collective, job.forced, job.hardware);
        if !is_alike {
            return 0.0;
        }
        let ratio = if job.crosses_network() { own.layout.exit / job.layout.exit } else { 1.0 };
        let switches = [own.launches != job.launches, own.nvls != job.nvls, own.sharp != job.sharp];
        let changes = switches.iter().filter(|&&differs| differs).count() as f64;
        let distance = match self.footprint.distance(job) + ratio.log2().abs() + changes {
            0.0 => self.departure(curve),
            distance => distance,
        };
        if distance < SAME_TIME { 1.0 } else { OTHER_SHAPE * (-distance / SHAPE_REACH).exp() }
    }

    /// The expected residual at `at` doublings, and the share of its variance that the rows explain.
    fn interpolate(&self, at: f64) -> (f64, f64) {
        let next = self.residuals.partition_point(|row| row.0 < at);
        let left = |row: (f64, f64)| (-(row.0 - at).abs() / SIZE_REACH).exp();
        let (before, after) = (
            self.residuals[next.saturating_sub(1)],
            self.residuals[next.min(self.residuals.len() - 1)],
        );
        let (a, b) = (left(before), left(after));
        if a * b >= 1.0 || before == after {
            return (a * before.1, a * a);
        }
        let weights = [a * (1.0 - b * b), b * (1.0 - a * a)].map(|it| it / (1.0 - (a * b).powi(2)));
        let unusual = ((before.1 - after.1).abs() - USUAL_DIFFERENCE).max(0.0);
        let discount = unusual * weights[0].min(weights[1]) * (1.0 - 2.0 * SLOWER_ROW_SHARE);
        (weights[0] * before.1 + weights[1] * after.1 - discount, weights[0] * a + weights[1] * b)
    }
}

impl<'a> Nearby<'a> {
    pub(super) fn new(traces: &'a [Trace], job: &Job, curve: &Curve) -> Self {
        let mut all: Vec<_> = traces
            .iter()
            .map(|it| (it, it.correlation(job, curve)))
            .filter(|it| it.1 > 0.0)
            .collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self(all.into_iter().take(MOST_NEARBY).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From 0 on a measured shape to 1 far from all of them.
    pub(super) fn remoteness(&self) -> f64 {
        self.0.first().map_or(1.0, |(_, correlation)| 1.0 - correlation * correlation)
    }

    /// The traces' answers, each weighted by its precision.
    pub(super) fn correction(&self, size: Bytes) -> Correction {
        const SURE: f64 = 1e-6;
        let (mut shift, mut weights, mut unexplained) = (0.0, SURE, 1.0f64);
        for (trace, correlation) in &self.0 {
            let (residual, explained) = trace.interpolate(doublings(size));
            let explained = (explained * correlation * correlation).min(1.0);
            let weight = (explained / (1.0 - explained + SURE)).powi(2);
            shift += weight * correlation * carried(residual, *correlation);
            weights += weight;
            unexplained = unexplained.min(1.0 - explained);
        }
        Correction { shift: shift / weights, unexplained }
    }

    /// The mean square of the residuals near `size`, where `usual` counts as one more row.
    pub(super) fn roughness(&self, size: Bytes, usual: f64) -> f64 {
        let (mut squares, mut weights) = (usual, 1.0);
        let rows = self.0.iter().flat_map(|&(trace, correlation)| {
            trace.residuals.iter().map(move |row| (row.0, carried(row.1, correlation)))
        });
        for (at, residual) in rows {
            let weight = (-(at - doublings(size)).abs() / ROUGHNESS_REACH).exp();
            squares += weight * residual * residual;
            weights += weight;
        }
        squares / weights
    }
}
