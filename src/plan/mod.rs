//! Planning a cluster: fabrics, sweeps and training steps.

pub(crate) mod fabric;
pub(crate) mod step;
pub(crate) mod sweep;
