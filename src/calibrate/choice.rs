//! From what a user asks for to the model that answers.

use std::path::{Path, PathBuf};

use super::Calibration;
use crate::model::Formulas;
use crate::model::forecast::{Forecast, Question};
use crate::model::nccl::{Defaults, Parameters};
use crate::text::split_assignment;
use crate::validate::{self, Judgement, RunSet};
use crate::{Cluster, Error, Model, Result};

/// Which model to use. The default is the built-in model with nothing changed.
#[derive(Debug, Clone, Default)]
pub(crate) struct ModelChoice {
    pub formulas: Option<Formulas>,
    pub calibration: Option<PathBuf>,
    pub defaults: Option<PathBuf>,
    /// Overrides, each `KEY=VALUE`, applied last.
    pub parameters: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct ChosenModel {
    pub model: Model,
    /// Where the parameters came from, if they are not the built-in ones.
    pub assumptions: Vec<String>,
}

impl ChosenModel {
    /// The forecast, which also tells where its parameters came from.
    pub(crate) fn forecast(&self, cluster: &Cluster, question: &Question) -> Result<Forecast> {
        let mut forecast = Forecast::new(&self.model, cluster, question)?;
        forecast.assumptions.splice(..0, self.assumptions.iter().cloned());
        forecast.warnings.splice(..0, self.model.cautions().iter().cloned());
        Ok(forecast)
    }

    /// Judges the model on `set`, and tells where its parameters came from.
    pub(crate) fn validate(
        &self,
        request: &validate::Request,
        set: &RunSet,
        inputs: &[PathBuf],
    ) -> Result<Judgement> {
        let mut judgement = request.run(set, &self.model, inputs)?;
        judgement.validation.assumptions.clone_from(&self.assumptions);
        Ok(judgement)
    }
}

impl ModelChoice {
    pub(crate) fn load(&self) -> Result<ChosenModel> {
        let defaults = self.defaults.as_deref();
        let calibration = self.calibration.as_deref();
        let calibration = calibration.map(|path| Calibration::load(path, defaults)).transpose()?;
        let mut model = match &calibration {
            Some(calibration) => self.agreeing(calibration.model().clone())?,
            None => uncalibrated(self.formulas, defaults)?,
        };
        for assignment in &self.parameters {
            let (key, value) = split_assignment(assignment, "network.alpha=5us")?;
            model.set(key, value)?;
        }
        Ok(ChosenModel { model, assumptions: self.assumptions() })
    }

    /// The files that [`Self::load`] reads, which no output may overwrite.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        self.calibration.iter().chain(&self.defaults).cloned().collect()
    }

    /// What these choices add to a result's assumptions.
    fn assumptions(&self) -> Vec<String> {
        let file = |what: &str, path: &PathBuf| format!("The {what} {}.", path.display());
        let calibration = self.calibration.iter().map(|it| file("model is calibrated by", it));
        let defaults = self.defaults.iter().map(|it| file("default parameters are those of", it));
        let overrides = (!self.parameters.is_empty())
            .then(|| format!("Parameters are overridden: {}.", self.parameters.join(", ")));
        calibration.chain(defaults).chain(overrides).collect()
    }

    fn agreeing(&self, calibrated: Model) -> Result<Model> {
        match self.formulas {
            Some(asked) if asked != calibrated.formulas() => Err(Error::new(
                format!("the calibration is for the {} model, not {asked}", calibrated.formulas()),
                format!("leave `--model` out, or calibrate again with `--model {asked}`"),
            )),
            _ => Ok(calibrated),
        }
    }
}

/// The model before any calibration, which is also where a fit starts.
pub(super) fn uncalibrated(formulas: Option<Formulas>, defaults: Option<&Path>) -> Result<Model> {
    match (formulas, defaults) {
        (Some(Formulas::Classic), None) => Ok(Model::classic()),
        (Some(Formulas::Classic), Some(_)) => {
            Err(Error::new("the classic model has no fitted defaults", "leave `--defaults` out"))
        }
        (_, Some(path)) => Ok(Parameters::new(Defaults::load(path)?.into(), None).into()),
        (_, None) => Ok(Model::default()),
    }
}
