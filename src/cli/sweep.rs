//! `collcost sweep`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Outcome;
use super::cluster_args::ClusterArgs;
use super::model_args::{ForcedArgs, ModelArgs};
use super::output::{self, OutputArgs};
use super::step::WorkloadOverrides;
use crate::plan::sweep::{Request, Subject, Sweep};
use crate::report::Format;
use crate::report::views::{self, sweep::Picture};
use crate::{Collective, Result, Time};

/// Time every combination of some keys, compare the designs, and find the cheapest that will do
///
/// A key is any key of the cluster file, `size`, a workload's key such as `workload.tp`, or a
/// model's parameter such as `param.network.alpha`. Its values are a list (4,8), a range (2..16),
/// a range with a step (2..16:2) or with a factor (2..128:x2).
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    collcost sweep --node dgx-h100 --vary nodes=2..128:x2 --vary node.nics=8,4 --size 1GiB\n  \
    collcost sweep --node dgx-h100 --nodes 128 --workload models/workloads/dense-70b.toml \\\n    \
    --vary node.nics=8,4,2 --vary network.oversubscription=1,3 \\\n    \
    --target 4.7s --price nic=1500 --price switch=30000 --price cable=400")]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// A key and its values; repeatable
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Message sizes, as a list or a range that doubles, such as 1KiB..1GiB [default: 1GiB]
    #[arg(long, value_name = "SIZES", conflicts_with = "workload")]
    size: Option<String>,
    /// The collective to time
    #[arg(long, value_name = "NAME", default_value = "all_reduce", conflicts_with = "workload")]
    collective: Collective,
    /// Time this workload's step, not one collective
    #[arg(long, value_name = "FILE")]
    workload: Option<PathBuf>,
    #[command(flatten)]
    overrides: WorkloadOverrides,
    /// Compare each design with its like at this value; repeatable [default: the first design]
    #[arg(long, value_name = "KEY=VALUE")]
    reference: Vec<String>,
    /// The longest time that will do, such as 5ms
    #[arg(long, value_name = "TIME")]
    target: Option<Time>,
    /// What one nic, switch, cable or node costs, as nic=1500 or nic@800Gb/s=2500; repeatable
    #[arg(long, value_name = "PART=PRICE")]
    price: Vec<String>,
    /// Give every row its intervals and scattered time even past 10,000 combinations, which is much slower
    #[arg(long)]
    intervals: bool,
    /// `lines` or `heatmap` [default: lines, if they are few and a key is numeric]
    #[arg(long, value_name = "KIND")]
    chart: Option<Picture>,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    forced: ForcedArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let workload = args.workload.iter().cloned().collect();
    let inputs = [workload, args.cluster.inputs(), args.model.inputs()].concat();
    args.output.check(&inputs)?;
    let model = args.model.model()?;
    let sweep = Sweep::new(Request {
        cluster: args.cluster.spec()?,
        subject: match &args.workload {
            Some(path) => Subject::Workload(Box::new(args.overrides.load(path)?)),
            None => Subject::Collective(args.collective),
        },
        model: &model,
        forced: args.forced.forced(),
        vary: args.vary.into_iter().chain(args.size.map(|it| format!("size={it}"))).collect(),
        reference: args.reference,
        prices: args.price,
        target: args.target,
        intervals: args.intervals,
    })?;
    let bar = progress_bar(sweep.combinations());
    if let Some(mut stream) = args.output.stream("designs") {
        let summary = sweep.stream(|rows, done| {
            bar.suspend(|| stream.write(rows))?;
            bar.set_position(done);
            Ok(if stream.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        drop(bar);
        stream.finish(&summary)?;
        summary.warnings.iter().for_each(output::warn);
    } else {
        let result = sweep.collect(|done| {
            bar.set_position(done);
            ControlFlow::Continue(())
        })?;
        drop(bar);
        let document = || views::sweep::document(&sweep, &result, args.chart);
        args.output.emit(&result, &result.designs, &result.summary.warnings, document, &inputs)?;
    }
    Ok(Outcome::Fine)
}

/// It is drawn only where standard error is a terminal.
fn progress_bar(combinations: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len}, {eta} left");
    ProgressBar::new(combinations)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
