//! Planning a cluster: fabrics, sweeps and training steps.
