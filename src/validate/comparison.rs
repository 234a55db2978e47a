//! One run against the model.

use serde::Serialize;

use super::score::inside_percent;
use super::{Band, BandError, Bands, Point, RowCounts, Run, Seen};
use crate::measure::{Measurement, Row};
use crate::model::Formulas;
use crate::{Collective, Forced, Model, Predictor, Result};

/// Whether a calibration was fitted on this row of this run.
pub(crate) type Saw<'a> = &'a (dyn Fn(&Measurement, &Row) -> bool + Sync);

/// The model under test, and what it was calibrated on.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub model: &'a Model,
    pub calibration_saw: Option<Saw<'a>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Comparison {
    pub name: String,
    pub site: String,
    pub collective: Collective,
    pub nodes: u32,
    pub ranks: u32,
    pub seen: Seen,
    #[serde(flatten)]
    pub counts: RowCounts,
    pub errors: Vec<Accuracy>,
    pub points: Vec<Point>,
    /// Doubts about this run's predictions.
    pub notes: Vec<String>,
}

/// The error in one band, and how the intervals fared there.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Accuracy {
    #[serde(flatten)]
    pub error: BandError,
    /// The share of rows inside their 90% interval, where the model has one.
    pub inside_percent: Option<f64>,
}

impl Accuracy {
    /// One for each band that has points, and last one for [`Band::ALL`].
    pub(super) fn per_band(bands: &Bands, points: &[Point]) -> Vec<Self> {
        let accuracy = |band: &Band| {
            Some(Self {
                error: BandError::new(band, points.iter().map(Point::triple))?,
                inside_percent: inside_percent(points.iter().filter(|it| band.contains(it.size))),
            })
        };
        bands.with_all().iter().filter_map(accuracy).collect()
    }
}

impl Comparison {
    pub(super) fn new(run: &Run, subject: Subject, bands: &Bands) -> Result<Self> {
        let measured = &run.measurement;
        let (predictor, unforced) = predictor(subject.model, measured)?;
        let points: Vec<Point> =
            measured.rows.iter().map(|row| Point::predict(row, &predictor)).collect();
        let sizes: Vec<_> = points.iter().map(|point| point.size).collect();
        let doubts = predictor.warnings(&measured.cluster, &sizes);
        let counts = row_counts(run, subject);
        Ok(Self {
            name: measured.name.clone(),
            site: measured.site.clone(),
            collective: measured.collective,
            nodes: measured.cluster.nodes,
            ranks: predictor.layout().ranks,
            seen: counts.seen(),
            counts,
            errors: Accuracy::per_band(bands, &points),
            points,
            notes: unforced.into_iter().chain(doubts.iter().map(ToString::to_string)).collect(),
        })
    }

    pub(crate) fn accuracy(&self, band: &str) -> Option<&Accuracy> {
        self.errors.iter().find(|accuracy| accuracy.error.band == band)
    }

    pub(crate) fn rmspe_percent(&self, band: &str) -> Option<f64> {
        Some(self.accuracy(band)?.error.rmspe_percent)
    }
}

/// Honours what the run forced. What the classic model lacks is dropped, with a note.
fn predictor<'a>(model: &'a Model, run: &Measurement) -> Result<(Predictor<'a>, Option<String>)> {
    let attempt = |forced| model.predictor(&run.cluster, run.collective, forced);
    let as_run = attempt(run.forced);
    if as_run.is_ok() || model.formulas() != Formulas::Classic {
        return Ok((as_run?, None));
    }
    let algorithm = run.forced.algorithm;
    let (predictor, lacking) = match (attempt(Forced { algorithm, ..Forced::default() }), algorithm)
    {
        (Err(_), Some(algorithm)) => (attempt(Forced::default())?, algorithm.name()),
        (kept, _) => (kept?, "protocol or channel count"),
    };
    let note = format!("the classic model lacks the forced {lacking}, so that is left unforced");
    Ok((predictor, Some(note)))
}

fn row_counts(run: &Run, subject: Subject) -> RowCounts {
    let rows = &run.measurement.rows;
    let calibrated = subject
        .calibration_saw
        .map_or(0, |saw| rows.iter().filter(|row| saw(&run.measurement, row)).count());
    let in_defaults = run.source.as_deref().is_some_and(|it| subject.model.defaults_saw(it));
    RowCounts {
        rows: rows.len(),
        rows_seen_by_calibration: calibrated,
        rows_seen_by_defaults: if in_defaults { rows.len() - calibrated } else { 0 },
    }
}
