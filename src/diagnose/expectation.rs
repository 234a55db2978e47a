//! A series against what a healthy cluster of its kind gives.

use serde::Serialize;

use super::Tolerances;
use super::finding::{Basis, Finding, Kind};
use super::series::Series;
use super::spread::median;
use crate::collective::named_enum;
use crate::measure::Measurement;
use crate::measure::log::Run;
use crate::topology::{Cluster, ClusterSpec};
use crate::units::significant;
use crate::validate::Band;
use crate::{Bandwidth, Bytes, Error, Model, Prediction, Result};

/// However unsure the model is, the largest sizes may take no more than this times its answer,
/// before the tolerance. Beyond it a fault is likelier than an error of the model.
const WIDEST_AT_TOP: f64 = 1.35;
/// Between the bands at the ends, NCCL's choices differ widely from one healthy cluster to the next.
const NARROWEST_IN_MIDDLE: f64 = 1.8;
/// Stands in for the upper end of the interval, which the classic model lacks.
const WITHOUT_INTERVAL: f64 = 3.0;
/// A run this many times as fast as expected is not on the hardware described.
const TOO_FAST: f64 = 1.5;

named_enum! {
    pub(crate) enum Standing as "standing" {
        Slow = "slow",
        Normal = "normal",
        /// Faster than the described hardware allows.
        TooFast = "too-fast",
    }
}

/// One band of sizes against the model. Each figure is a median over the band's sizes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct BandRow {
    pub band: String,
    pub sizes: String,
    /// The measured time over the expected one.
    pub ratio: f64,
    /// The ratio above which the band is slow.
    pub limit: f64,
    pub verdict: Standing,
    /// The size whose ratio is the median, at which the two bandwidths are given.
    #[serde(rename = "size_bytes")]
    pub size: Bytes,
    #[serde(rename = "busbw_gb_s")]
    pub busbw: Bandwidth,
    #[serde(rename = "expected_busbw_gb_s")]
    pub expected_busbw: Bandwidth,
}

pub(super) struct Expectation {
    pub job: Measurement,
    /// One for each size of the series, in order.
    pub predictions: Vec<Prediction>,
    /// Those that have sizes, smallest first. Never empty.
    pub bands: Vec<BandRow>,
}

/// The hardware under `run`: the user's description, completed by the log.
fn job(run: &Run, spec: &ClusterSpec) -> Result<Measurement> {
    let cluster: Cluster = match run.nodes {
        _ if spec.names_gpu() => spec.resolve_hardware()?,
        None if run.gpu.is_some() => {
            let fix = "give --cluster FILE or --node PRESET";
            return Err(Error::new("the log does not tell how many nodes it used", fix));
        }
        nodes => {
            let nodes = nodes.unwrap_or(1).max(1);
            spec.resolve_for_log(run.gpu.as_deref(), nodes, run.ranks.div_ceil(nodes))?
        }
    };
    let mut job = run.measurement(&cluster)?;
    // People force an algorithm in order to measure it. A cap on channels is a cause to be found.
    job.forced.channels = None;
    Ok(job)
}

impl Expectation {
    pub(super) fn of(
        series: &Series,
        spec: &ClusterSpec,
        model: &Model,
        tolerances: &Tolerances,
    ) -> Result<Self> {
        if series.shape.groups > 1 {
            let cause = "several groups ran at once, which the model does not cover";
            return Err(Error::new(cause, "give earlier logs with --against, or set --min-busbw"));
        }
        let job = job(series.runs[0], spec)?;
        let predictor = model.predictor(&job.cluster, job.collective, job.forced)?;
        let predictions: Vec<_> =
            series.curve.keys().map(|&size| predictor.predict(size)).collect();
        let bands = tolerances.bands.iter();
        let bands = bands.filter_map(|band| band_row(band, series, &predictions, tolerances));
        Ok(Self { bands: bands.collect(), job, predictions })
    }

    pub(super) fn top(&self) -> &BandRow {
        &self.bands[self.bands.len() - 1]
    }

    pub(super) fn finding(&self, series: &Series, tolerances: &Tolerances) -> Option<Finding> {
        let slow: Vec<_> = self.bands.iter().filter(|it| it.verdict == Standing::Slow).collect();
        let (kind, band) = match (slow.first()?, slow.last()?) {
            (_, &last) if last == self.top() && !tolerances.is_small(last.size) => {
                (Kind::Bandwidth, last)
            }
            (&first, _) if tolerances.is_small(first.size) => (Kind::Latency, first),
            (_, &last) => (Kind::Step, last),
        };
        let is_exact = !series.curve[&band.size].is_noisy();
        let how_much = if is_exact {
            format!("about {}× as long as", significant(band.ratio, 2))
        } else {
            "longer than".into()
        };
        let summary = format!("sizes {} take {how_much} on a healthy cluster", band.sizes);
        let line = |band: &&BandRow| {
            let time = series.curve[&band.size].median;
            let BandRow { size, busbw, expected_busbw, ratio, .. } = **band;
            format!(
                "At {size}: {time} (busbw {busbw}) against an expected {} ({expected_busbw}).",
                time / ratio
            )
        };
        let evidence = slow.iter().rev().map(line).chain(series.facts.describe()).collect();
        let finding = Finding::slow(kind, Basis::Expectation, series, summary);
        Some(Finding { evidence, ..finding.measured(band.size, band.ratio, is_exact) })
    }
}

fn band_row(
    band: &Band,
    series: &Series,
    predictions: &[Prediction],
    tolerances: &Tolerances,
) -> Option<BandRow> {
    let inside = || predictions.iter().filter(|it| band.contains(it.size));
    let ratio_at = |it: &Prediction| series.curve[&it.size].median / it.time;
    let ratio = median(inside().map(ratio_at))?;
    let typical = inside().find(|it| ratio_at(it) == ratio)?;
    let is_top = band.contains(predictions.last()?.size) && !tolerances.is_small(typical.size);
    let upper = median(inside().filter_map(|it| Some(it.high? / it.time)));
    let lower = median(inside().filter_map(|it| Some(it.low? / it.time))).unwrap_or(1.0);
    let upper = upper.unwrap_or(WITHOUT_INTERVAL);
    let doubt = match (tolerances.is_small(typical.size), is_top) {
        (true, _) => upper,
        (false, true) => upper.min(WIDEST_AT_TOP),
        (false, false) => upper.max(NARROWEST_IN_MIDDLE),
    };
    let limit = doubt * (1.0 + tolerances.at(typical.size));
    let verdict = if ratio > limit {
        Standing::Slow
    } else if is_top && ratio < lower.min(1.0 / TOO_FAST) {
        Standing::TooFast
    } else {
        Standing::Normal
    };
    Some(BandRow {
        band: band.name.clone(),
        sizes: band.sizes.clone(),
        ratio,
        limit,
        verdict,
        size: typical.size,
        busbw: typical.busbw / ratio,
        expected_busbw: typical.busbw,
    })
}
