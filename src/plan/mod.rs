//! Planning a cluster: fabrics, sweeps and training steps.

pub(crate) mod fabric;
