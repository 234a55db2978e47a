//! The flags that say what measured runs ran on, and which to read.

use std::path::PathBuf;

use super::cluster_args::ClusterArgs;
use super::log_args::LogArgs;
use super::model_args::ForcedArgs;
use crate::Result;
use crate::topology::ClusterSpec;
use crate::validate::Sources;

#[derive(Debug, clap::Args)]
pub(super) struct SourceArgs {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    forced: ForcedArgs,
}

impl SourceArgs {
    pub(super) fn sources(&self, paths: Vec<PathBuf>) -> Result<Sources> {
        let cluster = self.cluster.is_given().then(|| self.cluster.spec()).transpose()?;
        let cluster_file = self.cluster.inputs().pop();
        Ok(Sources {
            paths,
            is_cluster_whole: cluster_file.is_some()
                || cluster.as_ref().is_some_and(ClusterSpec::names_preset),
            cluster,
            cluster_file,
            options: self.logs.options(),
            forced: self.forced.forced(),
        })
    }
}
