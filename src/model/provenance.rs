//! What a model was calibrated on, so that no error on those rows passes for accuracy.

use std::collections::BTreeSet;

use crate::{Bytes, Cluster, Collective, Time};

#[derive(Debug, Clone, Default)]
pub(crate) struct Provenance {
    pub runs: Vec<Fingerprint>,
    /// What anyone who predicts with the calibration should know.
    pub cautions: Vec<String>,
}

/// Knows a run again, under another name or another description of its job.
#[derive(Debug, Clone)]
pub(crate) struct Fingerprint {
    name: String,
    collective: Collective,
    job: (u32, u32),
    /// Each size, with the bits of its time.
    rows: Vec<(Bytes, u64)>,
}

impl Fingerprint {
    pub(crate) fn new(
        name: &str,
        cluster: &Cluster,
        collective: Collective,
        rows: impl Iterator<Item = (Bytes, Time)>,
    ) -> Self {
        let rows = rows.map(|(size, time)| (size, time.as_micros().to_bits())).collect();
        Self { name: name.into(), collective, job: (cluster.nodes, cluster.gpus_per_node), rows }
    }

    /// On another job and in another file, a time recurs only by chance.
    fn may_be(&self, other: &Self) -> bool {
        self.name == other.name || (self.collective, self.job) == (other.collective, other.job)
    }
}

impl Provenance {
    pub(crate) fn rows_seen(&self, run: &Fingerprint) -> usize {
        let alike = self.runs.iter().filter(|own| own.may_be(run));
        let seen: BTreeSet<_> = alike.flat_map(|own| &own.rows).collect();
        run.rows.iter().filter(|row| seen.contains(row)).count()
    }
}
