//! `collcost predict`.

use super::Outcome;
use super::cluster_args::ClusterArgs;
use super::model_args::{ModelArgs, TuningArgs};
use super::output::OutputArgs;
use crate::model::forecast::{Algorithms, Question, parse_sizes};
use crate::report::{Format, views};
use crate::{Collective, Result};

/// Predict a collective's time and bandwidth on a cluster
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  collcost predict --node dgx-h100 --nodes 32
  collcost predict --node dgx-h100 --nodes 32 --size 1M..1G --algo all
  collcost predict --cluster ours.toml --calibration fitted.toml --nodes 128 --size 2GiB --explain")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall or sendrecv
    #[arg(long, value_name = "NAME", default_value = "all_reduce")]
    collective: Collective,

    /// Sizes as nccl-tests counts them: a list (1024,1GiB) or a range that doubles (1K..1G)
    /// [default: 1K..8G]
    #[arg(long, value_name = "SIZES", allow_hyphen_values = true)]
    size: Vec<String>,

    /// Force an algorithm, such as ring, tree or nvls, as NCCL_ALGO does; or compare `all`
    #[arg(long, value_name = "NAME")]
    algo: Option<Algorithms>,

    /// Show each term, the bytes on each level, and the crossover sizes
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    tuning: TuningArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let sizes: Vec<_> = args.size.iter().map(|text| parse_sizes(text)).collect::<Result<_>>()?;
    let question = Question {
        collective: args.collective,
        forced: args.tuning.forcing(args.algo.and_then(Algorithms::forced)),
        sizes: sizes.concat(),
        compare: args.algo == Some(Algorithms::All),
        explain: args.explain,
    };
    let cluster = args.cluster.resolve()?;
    let forecast = args.model.choice().load()?.forecast(&cluster, &question)?;
    let document = || views::predict::document(&forecast, &cluster);
    let inputs = [args.cluster.inputs(), args.model.inputs()].concat();
    args.output.emit(&forecast, forecast.rows(), &forecast.warnings, document, &inputs)?;
    Ok(Outcome::Fine)
}
