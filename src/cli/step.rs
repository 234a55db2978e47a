//! `collcost step`.

use std::path::{Path, PathBuf};

use super::Outcome;
use super::cluster_args::ClusterArgs;
use super::model_args::{ForcedArgs, ModelArgs};
use super::output::OutputArgs;
use crate::Result;
use crate::plan::step::Scenario;
use crate::plan::step::workload::Workload;
use crate::report::Format;
use crate::report::views;

/// Time a training or inference step, and find what would shorten it
///
/// The workload file gives a model and its parallel degrees, or a list of collectives. Each group
/// of ranks is placed on the cluster, and its traffic is overlapped with compute where it can be.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  \
    collcost step models/workloads/dense-70b.toml --node dgx-h100 --nodes 128 --with pp=8")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// A workload file, or - for standard input
    workload: PathBuf,
    #[command(flatten)]
    overrides: WorkloadOverrides,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    forced: ForcedArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
pub(super) struct WorkloadOverrides {
    /// Override a key of the workload file, such as tp=4; repeatable
    #[arg(long, value_name = "KEY=VALUE", requires = "workload")]
    with: Vec<String>,
}

impl WorkloadOverrides {
    pub(super) fn load(&self, path: &Path) -> Result<Workload> {
        let mut workload = Workload::load(path)?;
        for assignment in &self.with {
            workload.assign(assignment).map_err(|error| error.about("--with"))?;
        }
        Ok(workload)
    }
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let scenario = Scenario {
        workload: args.overrides.load(&args.workload)?,
        cluster: args.cluster.spec()?,
        model: &args.model.model()?,
        forced: args.forced.forced(),
    };
    let step = scenario.step()?;
    let inputs = [vec![args.workload], args.cluster.inputs(), args.model.inputs()].concat();
    let document = || views::step::document(&step);
    args.output.emit(&step, &step.collectives, &step.warnings, document, &inputs)?;
    Ok(Outcome::Fine)
}
