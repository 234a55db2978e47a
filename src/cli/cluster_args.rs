//! The flags that describe a cluster, shared by every command that needs one.

use std::path::PathBuf;

use crate::topology::{Cluster, ClusterSpec, Key};
use crate::{Error, Result};

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// A cluster file
    #[arg(long, value_name = "FILE", conflicts_with = "node")]
    cluster: Option<PathBuf>,

    /// A node preset, such as dgx-h100; `collcost catalog` lists them
    #[arg(long, value_name = "PRESET")]
    node: Option<String>,

    /// Nodes that the job uses [default: the file's, or 1 with --node]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    nodes: Option<String>,

    /// GPUs that the job uses on each node [default: all]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    gpus_per_node: Option<String>,

    /// Override a key of the cluster file, such as network.oversubscription=3; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl ClusterArgs {
    /// Whether any of these flags was given.
    pub(super) fn is_given(&self) -> bool {
        let flags = [&self.node, &self.nodes, &self.gpus_per_node];
        self.cluster.is_some() || !self.set.is_empty() || flags.iter().any(|flag| flag.is_some())
    }

    /// The files that these flags read, which no output may overwrite.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        self.cluster.iter().cloned().collect()
    }

    /// The keys given; empty with no flags. Call it once, since it may read standard input.
    pub(super) fn spec(&self) -> Result<ClusterSpec> {
        let mut spec = match (&self.cluster, &self.node) {
            (Some(path), _) => ClusterSpec::load(path)?,
            (None, Some(preset)) => ClusterSpec::preset(preset)?,
            (None, None) => ClusterSpec::default(),
        };
        for assignment in &self.set {
            spec.assign(assignment).map_err(|error| error.about("--set"))?;
        }
        for (key, value) in [(Key::Nodes, &self.nodes), (Key::GpusPerNode, &self.gpus_per_node)] {
            if let Some(value) = value {
                spec.apply(&spec.setting(key, value)?);
            }
        }
        Ok(spec)
    }

    /// The cluster, for a command that has no log to take one from.
    pub(super) fn resolve(&self) -> Result<Cluster> {
        let spec = self.spec()?;
        if self.cluster.is_none() && !spec.names_gpu() {
            let fix = "give --cluster FILE, or a preset as in `--node dgx-h100 --nodes 4`";
            return Err(Error::new("no cluster is given", fix));
        }
        spec.resolve()
    }
}
