//! What a calibration knows of one cluster.

use nalgebra::DMatrix;

use super::{Parameter, Trace};
use crate::model::Scope;

#[derive(Debug, Clone)]
pub(crate) struct Calibrated {
    pub scope: Scope,
    /// The parameters that some row depends on. The rest follow the defaults.
    pub values: Vec<(Parameter, f64)>,
    /// Of all the parameters, on their free scale.
    pub covariance: DMatrix<f64>,
    pub traces: Vec<Trace>,
}
