//! A fitted model, with the rows that it was fitted on.

use std::path::{Path, PathBuf};

use super::choice::uncalibrated;
use super::file::Contents;
use super::fitter::fitter;
use super::report::FitReport;
use super::values::Values;
use super::{Inputs, Warning, runs};
use crate::measure::{Measurement, Row};
use crate::model::Formulas;
use crate::validate::Bands;
use crate::{Forced, Model, Result, files};

/// How to calibrate. The default fits the default model with nothing forced.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub formulas: Option<Formulas>,
    pub defaults: Option<PathBuf>,
    /// Choices that held in every run, whatever its log shows.
    pub forced: Forced,
    /// Each `KEY=LOW..HIGH`.
    pub ranges: Vec<String>,
    pub bands: Bands,
}

#[derive(Debug, Clone)]
pub(crate) struct Calibration {
    contents: Contents,
    model: Model,
    /// The revision that wrote the file, if it is not this one.
    refitted_from: Option<u32>,
}

impl Calibration {
    /// Fits the model to all the runs at once.
    pub(crate) fn fit(inputs: Inputs, request: &Request) -> Result<(Self, FitReport)> {
        let start = uncalibrated(request.formulas, request.defaults.as_deref())?;
        Self::fit_from(&start, inputs, request)
    }

    fn fit_from(start: &Model, inputs: Inputs, request: &Request) -> Result<(Self, FitReport)> {
        let fitter = fitter(start);
        let (runs, mut warnings) = runs::prepare(inputs, request.forced, start, &*fitter)?;
        let mut fit = fitter.fit(&runs, &request.ranges)?;
        warnings.append(&mut fit.warnings);
        fit.warnings = warnings;
        let values = Values::of(&fit.estimates);
        let model = fitter.restore(&runs, &values)?;
        let mut report = FitReport::new(fit, &runs, start, &model, &request.bands)?;
        if let Some((seen, unseen)) = runs::hold_out(&runs) {
            let partial = Values::of(&fitter.fit(&seen, &request.ranges)?.estimates);
            report.score_held_out(&fitter.restore(&seen, &partial)?, &unseen)?;
        }
        let contents = Contents {
            formulas: model.formulas(),
            revision: model.revision(),
            ranges: request.ranges.clone(),
            cautions: report
                .warnings
                .iter()
                .filter(|it| it.lasts())
                .map(Warning::to_string)
                .collect(),
            values,
            runs,
        };
        Ok((Self { contents, model, refitted_from: None }, report))
    }

    /// Reads a file. One from another revision of its model is fitted again from its rows.
    pub(crate) fn load(path: &Path, defaults: Option<&Path>) -> Result<Self> {
        let in_file = |error: crate::Error| error.in_file(files::display_name(path));
        let contents = Contents::parse(&files::read_text(path)?).map_err(in_file)?;
        let start = uncalibrated(Some(contents.formulas), defaults)?;
        if contents.revision == start.revision() {
            let model =
                fitter(&start).restore(&contents.runs, &contents.values).map_err(in_file)?;
            return Ok(Self { contents, model, refitted_from: None });
        }
        let request = Request { ranges: contents.ranges, ..Request::default() };
        let inputs = Inputs { runs: contents.runs, ..Inputs::default() };
        let (refitted, _) = Self::fit_from(&start, inputs, &request).map_err(in_file)?;
        Ok(Self { refitted_from: Some(contents.revision), ..refitted })
    }

    /// Writes the whole file or nothing, and never over one of `inputs`.
    pub(crate) fn save(&self, path: &Path, inputs: &[PathBuf]) -> Result<()> {
        files::write_atomically(path, self.contents.to_text().as_bytes(), inputs)
    }

    pub(crate) fn model(&self) -> Model {
        self.model.clone()
    }

    /// Whether the fit saw this `row` of `run`, whatever the run is called now.
    pub(crate) fn saw(&self, run: &Measurement, row: &Row) -> bool {
        let job =
            |run: &Measurement| (run.collective, run.cluster.nodes, run.cluster.gpus_per_node);
        let alike = self.contents.runs.iter().filter(|own| job(own) == job(run));
        alike.flat_map(|own| &own.rows).any(|own| (own.size, own.time) == (row.size, row.time))
    }

    /// What anyone who predicts with this should know.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let model = self.contents.formulas;
        let refit = self.refitted_from.map(|revision| {
            format!(
                "the calibration is from revision {revision} of the {model} model, and this is revision \
                 {}, so it was refitted from its rows. `collcost calibrate FILE --model {model} \
                 -o NEW` saves the refit",
                self.contents.revision
            )
        });
        let cautions = self.contents.cautions.iter().map(|it| format!("in the calibration, {it}"));
        refit.into_iter().chain(cautions)
    }
}
