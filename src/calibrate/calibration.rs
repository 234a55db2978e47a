//! A fitted model, with the rows that it was fitted on.

use std::path::{Path, PathBuf};

use super::choice::uncalibrated;
use super::file::Contents;
use super::fitter::fitter;
use super::ranges;
use super::report::FitReport;
use super::values::Values;
use super::{Inputs, Warning, runs};
use crate::measure::Measurement;
use crate::model::{Formulas, Provenance};
use crate::validate::{Bands, refuse_impossible};
use crate::{Model, Result, files};

/// How to calibrate. By default it is as an earlier calibration among the inputs was made.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub formulas: Option<Formulas>,
    pub defaults: Option<PathBuf>,
    /// Each `KEY=LOW..HIGH`.
    pub ranges: Vec<String>,
    pub bands: Bands,
}

#[derive(Debug, Clone)]
pub(crate) struct Calibration {
    contents: Contents,
    model: Model,
}

impl Calibration {
    /// Fits the model to all the runs at once.
    pub(crate) fn fit(mut inputs: Inputs, request: &Request) -> Result<(Self, FitReport)> {
        let earlier = inputs.earlier.take();
        let formulas = request.formulas.or(earlier.as_ref().map(|it| it.0));
        let start = uncalibrated(formulas, request.defaults.as_deref())?;
        refuse_impossible(inputs.forced, &inputs.runs, &start)?;
        let fitter = fitter(&start);
        let stored = earlier.filter(|it| it.0 == start.formulas()).map_or(Vec::new(), |it| it.1);
        let ranges = ranges::carried(stored, &request.ranges, &*fitter, &mut inputs.warnings);
        let (measured, mut warnings) = runs::prepare(inputs)?;
        let (runs, unforced) = runs::as_modelled(&measured, &start);
        let mut fit = fitter.fit(&runs, &ranges)?;
        warnings.extend(unforced);
        warnings.append(&mut fit.warnings);
        fit.warnings = warnings;
        let values = Values::of(&fit.estimates);
        let model = fitter.restore(&runs, &values)?;
        let mut report = FitReport::new(fit, &runs, &start, &model, &request.bands)?;
        if let Some((seen, unseen)) = runs::hold_out(&runs) {
            let partial = Values::of(&fitter.fit(&seen, &ranges)?.estimates);
            report.score_held_out(&fitter.restore(&seen, &partial)?, &unseen)?;
        }
        let contents = Contents {
            formulas: model.formulas(),
            revision: model.revision(),
            ranges,
            cautions: report
                .warnings
                .iter()
                .filter(|it| it.lasts())
                .map(Warning::to_string)
                .collect(),
            values,
            runs: measured,
        };
        Ok((Self::new(contents, model, None), report))
    }

    fn new(contents: Contents, mut model: Model, notice: Option<String>) -> Self {
        let cautions = contents.cautions.iter().map(|it| format!("in the calibration, {it}"));
        let provenance = Provenance {
            runs: contents.runs.iter().map(Measurement::fingerprint).collect(),
            cautions: notice.into_iter().chain(cautions).collect(),
        };
        model.provenance = Some(provenance.into());
        Self { contents, model }
    }

    /// Reads a file. One from another revision of its model is fitted again from its rows.
    pub(crate) fn load(path: &Path, defaults: Option<&Path>) -> Result<Self> {
        let in_file = |error: crate::Error| error.in_file(files::display_name(path));
        let contents = Contents::parse(&files::read_text(path)?).map_err(in_file)?;
        let start = uncalibrated(Some(contents.formulas), defaults)?;
        if contents.revision == start.revision() {
            let (runs, _) = runs::as_modelled(&contents.runs, &start);
            let model = fitter(&start).restore(&runs, &contents.values).map_err(in_file)?;
            return Ok(Self::new(contents, model, None));
        }
        let notice = format!(
            "the calibration is from revision {} of the {} model, and this is revision {}, so it was \
             refitted from its rows. `collcost calibrate FILE -o NEW` saves the refit",
            contents.revision,
            contents.formulas,
            start.revision()
        );
        let mut inputs = Inputs::default();
        inputs.add_calibration(contents);
        let request = Request { defaults: defaults.map(Path::to_owned), ..Request::default() };
        let (refitted, _) = Self::fit(inputs, &request).map_err(in_file)?;
        Ok(Self::new(refitted.contents, refitted.model, Some(notice)))
    }

    /// Writes the whole file or nothing, and never over one of `inputs`.
    pub(crate) fn save(&self, path: &Path, inputs: &[PathBuf]) -> Result<()> {
        files::write_atomically(path, self.contents.to_text().as_bytes(), inputs)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }
}
