//! The public faces of what is private, so that the rest of the crate stays free to change.

mod calibration;
mod cluster;
mod runs;
mod validation;

pub use calibration::Calibration;
pub use runs::{Run, Runs};
pub use validation::{BandError, Validation};

use crate::{Bytes, Cluster, Predictor};

impl Predictor<'_> {
    /// Reasons to distrust predictions at `sizes`, each with its advice. `cluster` is the one that
    /// this predictor was made for.
    pub fn doubts(&self, cluster: &Cluster, sizes: &[Bytes]) -> Vec<String> {
        texts(self.warnings(cluster, sizes))
    }
}

fn texts(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
