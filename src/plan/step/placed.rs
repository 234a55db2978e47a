//! A workload placed on a cluster, with each of its collectives priced by a model.

use super::job::Job;
use super::schedule::{Flow, Schedule};
use super::simulate::{Cost, Played, Usage, play};
use super::workload::Workload;
use super::{Warning, derive};
use crate::model::{self, Formulas};
use crate::topology::{Cluster, Layout};
use crate::{Collective, Forced, Model, Predictor, Result, Time};

const SHORTEST_STEP_MICROS: f64 = 1e-6;

#[derive(Debug)]
pub(crate) struct Placed<'a> {
    pub(super) job: Job<'a>,
    pub(super) layout: Layout,
    pub(super) schedule: Schedule,
    routes: Vec<Route<'a>>,
    pub(super) costs: Vec<Cost>,
    pub(super) played: Played,
}

impl<'a> Placed<'a> {
    pub(crate) fn new(
        workload: &'a Workload,
        cluster: &Cluster,
        model: &'a Model,
        forced: Forced,
    ) -> Result<Self> {
        // The textbook formulas know no PCIe slot. Under the others, groups share what it lets by.
        let layout = match model.formulas() {
            Formulas::Nccl => cluster.within_pcie_slots(cluster.layout()),
            Formulas::Classic => cluster.layout(),
        };
        let job = Job::new(workload, layout.ranks)?;
        let schedule = derive::schedule(&job)?;
        let route = |flow: &Flow| {
            let seen = cluster.of_group(job.degrees.group(flow.team), &layout);
            Route::new(flow, &seen, cluster, model, forced)
                .map_err(|error| error.about(format!("{} ({})", flow.name, flow.team)))
        };
        let routes: Vec<_> = schedule.flows.iter().map(route).collect::<Result<_>>()?;
        let priced = schedule.flows.iter().zip(&routes);
        let costs: Vec<_> = priced.map(|(flow, route)| cost(flow, &route.predictor)).collect();
        let played = play(&schedule, &costs);
        if played.time.as_micros() < SHORTEST_STEP_MICROS {
            let cause = "the step has no compute, and no group of two ranks to communicate";
            return Err(workload.refuse("compute", cause, "give a time, or use more GPUs"));
        }
        Ok(Self { job, layout, schedule, routes, costs, played })
    }

    pub(crate) fn time(&self) -> Time {
        self.played.time
    }

    /// The time that compute spends waiting for communication.
    pub(crate) fn exposed(&self) -> Time {
        self.played.exposed.iter().copied().sum()
    }

    pub(crate) fn tokens_per_second(&self) -> Option<f64> {
        Some(self.job.keys().tokens?.0 as f64 / self.time().as_seconds())
    }

    pub(crate) fn mfu_percent(&self) -> Option<f64> {
        Some(100.0 * (self.job.time_at_peak()? / self.time()))
    }

    /// The step's time if each flow took `factors` times as long.
    pub(super) fn time_with(&self, factors: impl IntoIterator<Item = f64>) -> Time {
        let scale = |(cost, factor): (&Cost, f64)| Cost { time: cost.time * factor, ..*cost };
        let costs: Vec<Cost> = self.costs.iter().zip(factors).map(scale).collect();
        play(&self.schedule, &costs).time
    }

    /// Each flow with its predictor.
    pub(super) fn flows(&self) -> impl Iterator<Item = (&Flow, &Predictor<'a>)> {
        self.schedule.flows.iter().zip(self.routes.iter().map(|route| &route.predictor))
    }

    /// Doubts about this step on the `cluster` that it was placed on.
    pub(crate) fn warnings(&self, cluster: &Cluster) -> Vec<Warning> {
        let mut warnings = Warning::about(self);
        let other_gpu = self.job.keys().compute_on.filter(|it| it.0 != cluster.node.gpu.name);
        warnings.extend(other_gpu.map(|gpu| Warning::OtherGpu(gpu.0)));
        let uses_nics = self.flows().any(|(_, predictor)| predictor.layout().domains > 1);
        if uses_nics && self.layout.exit < cluster.layout().exit {
            let slot = cluster.node.interconnect.pcie_rate;
            warnings.push(Warning::Model(model::Warning::SlotLimitsNic { slot }));
        }
        for (flow, route) in self.schedule.flows.iter().zip(&self.routes) {
            let of_model = route.predictor.warnings(&[flow.size]);
            let own = route.is_uncalibrated.then_some(Warning::Uncalibrated(flow.team));
            for warning in of_model.into_iter().map(Warning::Model).chain(own) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        warnings
    }
}

/// The predictor on the cluster that one flow's group sees.
#[derive(Debug)]
struct Route<'a> {
    predictor: Predictor<'a>,
    is_uncalibrated: bool,
}

impl<'a> Route<'a> {
    /// A calibration that fits some level of the `whole` job may fit none that this group uses.
    /// That level then returns to the defaults, as it does in a collective over the whole job.
    fn new(
        flow: &Flow,
        seen: &Cluster,
        whole: &Cluster,
        model: &'a Model,
        forced: Forced,
    ) -> Result<Self> {
        let with =
            |model: &'a Model| model.predictor(seen, flow.collective, forced_on(flow, forced));
        let (predictor, is_uncalibrated) = match with(model) {
            Ok(predictor) => (predictor, false),
            Err(_) => {
                model.predictor(whole, Collective::AllReduce, Forced::default())?;
                (with(model.uncalibrated())?, true)
            }
        };
        Ok(Self { predictor, is_uncalibrated })
    }
}

/// As with `NCCL_ALGO` and `NCCL_PROTO`, point-to-point sends are left alone.
fn forced_on(flow: &Flow, forced: Forced) -> Forced {
    let forced = match flow.collective {
        Collective::AllToAll | Collective::SendRecv => {
            Forced { algorithm: None, protocol: None, ..forced }
        }
        _ => forced,
    };
    Forced { algorithm: flow.algorithm.or(forced.algorithm), ..forced }
}

fn cost(flow: &Flow, predictor: &Predictor) -> Cost {
    let time = predictor.time(flow.size);
    let mut usage = Usage::default();
    for load in predictor.explain(flow.size).levels {
        let busy = &mut usage[load.level as usize];
        *busy = (*busy + load.time / time).min(1.0);
    }
    Cost { time, usage }
}
