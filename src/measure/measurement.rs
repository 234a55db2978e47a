//! A run together with the hardware that it ran on: what fits and checks work from.

use crate::model::Fingerprint;
use crate::topology::Cluster;
use crate::{Bytes, Collective, Forced, Time};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Measurement {
    /// Unique among the measurements of one command.
    pub name: String,
    /// Runs of one cluster share it.
    pub site: String,
    /// The hardware, with this run's own nodes, GPUs per node and launch mode.
    pub cluster: Cluster,
    pub collective: Collective,
    pub forced: Forced,
    pub nccl_version: Option<String>,
    /// In the order measured. A size repeats when the sweep does.
    pub rows: Vec<Row>,
}

impl Measurement {
    /// Whether `other` repeats it: the same job, collective and forced choices.
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        (&self.cluster, self.collective, self.forced)
            == (&other.cluster, other.collective, other.forced)
    }

    /// Its name without folders, which differ with how a log was given.
    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let rows = self.rows.iter().map(|row| (row.size, row.time));
        Fingerprint::new(self.short_name(), &self.cluster, self.collective, rows)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Row {
    pub size: Bytes,
    /// Out of place, or in place where that is all there is.
    pub time: Time,
    /// The in-place time, where both were measured.
    pub in_place: Option<Time>,
}
