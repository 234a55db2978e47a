//! From what a user asks for to the model that answers.

use std::path::PathBuf;

use super::Calibration;
use crate::model::Formulas;
use crate::{Error, Model, Result};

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
    pub calibration: Option<Calibration>,
    /// What the user should hear of, such as a refit.
    pub warnings: Vec<String>,
}

impl ModelChoice {
    pub(crate) fn load(&self) -> Result<ChosenModel> {
        let calibration = self.calibration.as_deref().map(Calibration::load).transpose()?;
        let mut model = match &calibration {
            Some(calibration) => self.agreeing(calibration.model())?,
            None => self.uncalibrated()?,
        };
        for assignment in &self.parameters {
            let (key, value) = split_assignment(assignment, "network.alpha=5us")?;
            model.set(key, value)?;
        }
        Ok(ChosenModel { model, calibration, warnings: Vec::new() })
    }

    /// The files that [`Self::load`] reads, which no output may overwrite.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        self.calibration.iter().chain(&self.defaults).cloned().collect()
    }

    fn uncalibrated(&self) -> Result<Model> {
        if self.defaults.is_some() {
            return Err(Error::new("this model has no fitted defaults", "leave `--defaults` out"));
        }
        Ok(match self.formulas {
            Some(Formulas::Classic) => Model::classic(),
            Some(Formulas::Nccl) | None => Model::default(),
        })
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

pub(super) fn split_assignment<'a>(text: &'a str, example: &str) -> Result<(&'a str, &'a str)> {
    text.split_once('=').map(|(key, value)| (key.trim(), value.trim())).ok_or_else(|| {
        Error::new(
            format!("`{text}` has no `=`"),
            format!("write a key and its value, as {example}"),
        )
    })
}
