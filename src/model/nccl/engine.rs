//! The default model on one job.

use std::sync::OnceLock;

use super::curve::Curve;
use super::interval::Sensitivity;
use super::support::{Nearest, is_near};
use super::trace::Nearby;
use super::tuner::MOST_PLANNED;
use super::{Calibrated, Group, Job, Parameters, Task, Values};
use crate::model::{Choice, Side, Support, Warning};
use crate::topology::{Cluster, Layout};
use crate::{Algorithm, Bytes, Collective, Forced, Protocol, Result, Time};

#[derive(Debug, Clone)]
pub(in crate::model) struct Engine<'a> {
    pub(super) parameters: &'a Parameters,
    pub(super) task: Task,
    pub(super) values: Values,
    pub(super) curve: Curve,
    /// For the domain and the network, whether the calibration's values are in use.
    is_calibrated: [bool; 2],
    /// Whether it measured every side that the job uses.
    is_covered: bool,
    pub(super) nearby: Nearby<'a>,
    /// Worked out when first asked for, since a sweep seldom needs them.
    pub(super) sensitivity: OnceLock<Sensitivity>,
    nearest: OnceLock<Nearest<'a>>,
}

impl<'a> Engine<'a> {
    pub(in crate::model) fn new(
        parameters: &'a Parameters,
        cluster: &Cluster,
        layout: &Layout,
        collective: Collective,
        forced: Forced,
    ) -> Result<Self> {
        let task = Task::new(Job::new(cluster, layout.clone(), collective, forced))?;
        let mut values = parameters.defaults.values(task.job.hardware).clone();
        let (mut is_calibrated, mut is_covered) = ([false; 2], false);
        if let Some(Calibrated { scope, values: own, .. }) = parameters.calibrated.as_deref() {
            scope.check(cluster, layout)?;
            is_calibrated =
                [scope.has_gpu_of(cluster, layout), scope.covers(Side::Network, cluster, layout)];
            for &(parameter, value) in own.iter().filter(|it| is_calibrated[it.0.side() as usize]) {
                values.set(parameter, value);
            }
            is_covered = scope.covers_all(cluster, layout);
        }
        parameters.overrides.iter().for_each(|&(parameter, value)| values.set(parameter, value));
        let curve = task.curve(&values);
        let traces = parameters.calibrated.as_deref().filter(|_| is_covered).map(|it| &it.traces);
        let nearby = traces.map(|it| Nearby::new(it, &task.job, &curve)).unwrap_or_default();
        Ok(Self {
            parameters,
            curve,
            task,
            values,
            is_calibrated,
            is_covered,
            nearby,
            sensitivity: OnceLock::new(),
            nearest: OnceLock::new(),
        })
    }

    pub(in crate::model) fn time(&self, size: Bytes) -> Time {
        self.curve.time(size) * self.correction(size)
    }

    /// The factor by which the calibration's rows nearby differ from its formulas.
    pub(super) fn correction(&self, size: Bytes) -> f64 {
        if self.nearby.is_empty() {
            return 1.0;
        }
        let factor = self.nearby.correction(size).shift.exp();
        // On a measured shape the rows have the last word. Elsewhere the wires do.
        let is_measured = self.nearby.remoteness() == 0.0;
        if is_measured {
            factor
        } else {
            factor.max(self.task.quickest(size) / self.curve.time(size))
        }
    }

    pub(super) fn calibration(&self, side: Side) -> Option<&'a Calibrated> {
        self.parameters.calibrated.as_deref().filter(|_| self.is_calibrated[side as usize])
    }

    /// Whether its bytes pass through a host's PCIe that no calibration measured.
    pub(super) fn has_unknown_host(&self) -> bool {
        let job = &self.task.job;
        job.pcie.is_some()
            && job.layout.gpus_per_domain > 2
            && self.calibration(Side::Domain).is_none()
    }

    /// The place among the offers of the one that NCCL is expected to choose.
    pub(super) fn expected(&self, size: Bytes) -> usize {
        let estimates = self.curve.candidates.iter().map(|it| it.estimate(size).0.as_micros());
        estimates.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(place, _)| place)
    }

    /// Every offer with its own time, in NCCL's order of preference.
    pub(in crate::model) fn ranking(&self, size: Bytes) -> Vec<Choice> {
        let mut ranked: Vec<_> = self.task.offers.iter().zip(&self.curve.candidates).collect();
        ranked.sort_by(|a, b| {
            a.1.estimate(size).0.as_micros().total_cmp(&b.1.estimate(size).0.as_micros())
        });
        let correction = self.correction(size);
        let choices = ranked.into_iter().map(|(offer, candidate)| Choice {
            algorithm: offer.method.algorithm,
            protocol: self.shown(offer.protocol),
            time: self.curve.time_of(candidate, size) * correction,
        });
        choices.collect()
    }

    pub(in crate::model) fn method(&self, size: Bytes) -> (Algorithm, Option<Protocol>) {
        let offer = &self.task.offers[self.expected(size)];
        (offer.method.algorithm, self.shown(offer.protocol))
    }

    /// Plain sends choose their protocol by each peer's bytes, so none is named for them.
    fn shown(&self, protocol: Protocol) -> Option<Protocol> {
        (!self.task.job.collective.is_point_to_point()).then_some(protocol)
    }

    pub(in crate::model) fn support(&self, cluster: &Cluster, size: Bytes) -> Support {
        self.nearest(cluster).support(size)
    }

    fn nearest(&self, cluster: &Cluster) -> &Nearest<'a> {
        self.nearest.get_or_init(|| {
            let runs = match self.parameters.calibrated.as_deref().filter(|_| self.is_covered) {
                Some(calibrated) => calibrated.traces.iter().map(|it| &it.footprint).collect(),
                None => self.parameters.defaults.footprints.iter().collect(),
            };
            let is_pooled = self.unmeasured().next().is_none();
            let nearest = Nearest::among(runs, cluster, &self.task.job, is_pooled);
            if self.parameters.overrides.is_empty() { nearest } else { nearest.supposed() }
        })
    }

    /// The job's kinds of hardware that neither the defaults nor a calibration had runs of.
    fn unmeasured(&self) -> impl Iterator<Item = Group> {
        self.task.job.hardware.groups().filter(|&group| {
            let side = match group {
                Group::Family(_) | Group::Wiring(_) => Side::Domain,
                Group::Transport(_) => Side::Network,
                Group::Amd | Group::Verbs | Group::Software => return false,
            };
            self.calibration(side).is_none()
                && self.parameters.defaults.stand_in(group) != Some(group)
        })
    }

    pub(in crate::model) fn warnings(&self, cluster: &Cluster, sizes: &[Bytes]) -> Vec<Warning> {
        let (job, calibrated) = (&self.task.job, self.parameters.calibrated.as_deref());
        let mut warnings =
            calibrated.map(|it| it.scope.warnings(cluster, &job.layout)).unwrap_or_default();
        warnings.extend(self.unmeasured().map(|group| Warning::NoRuns {
            hardware: group.name(),
            relative: self.parameters.defaults.stand_in(group).map(Group::name),
        }));
        warnings.extend(cluster.limiting_slot().map(|slot| Warning::SlotLimitsNic { slot }));
        warnings.extend(self.has_unknown_host().then_some(Warning::ThroughTheHost));
        let is_wide = job.crosses_network() && f64::from(job.layout.gpus_per_domain) > MOST_PLANNED;
        let uses_channels = !job.collective.is_point_to_point();
        warnings.extend((is_wide && uses_channels).then_some(Warning::WideDomains));
        if calibrated.is_none() {
            warnings.extend(self.nearest(cluster).miss(job, sizes));
        }
        let is_near = |cliff: &Bytes| is_near(*cliff, sizes);
        let traces = calibrated.filter(|_| self.is_covered).into_iter().flat_map(|it| &it.traces);
        let alike = traces
            .filter(|it| (it.job.collective, it.job.hardware) == (job.collective, job.hardware));
        warnings.extend(alike.filter(|trace| trace.cliffs.iter().any(is_near)).map(|trace| {
            Warning::NearCliff {
                run: trace.footprint.name.clone(),
                sizes: trace.cliffs.iter().copied().filter(is_near).collect(),
            }
        }));
        warnings
    }
}
