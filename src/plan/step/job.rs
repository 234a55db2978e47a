//! A workload checked against itself and against the number of GPUs, with its defaults filled in.

use super::workload::{Count, Keys, Mode, Portion, Precision, Sharding, Switch, Team, Workload};
use crate::topology::RankGroup;
use crate::{Result, Time};

/// A multiply and an add for each parameter and token. Backward costs twice as much again.
const FORWARD_FLOPS_PER_PARAMETER: f64 = 2.0;
pub(super) const BACKWARD_OVER_FORWARD: f64 = 2.0;
const FLOPS_PER_TFLOP: f64 = 1e12;

/// Keys that only shape derived traffic, which a list of collectives replaces.
const DERIVING_KEYS: [&str; 9] = [
    "precision",
    "gradient_precision",
    "layers",
    "hidden",
    "expert_layers",
    "microbatch_tokens",
    "interleave",
    "sharding",
    "buckets",
];

/// Each key, and those that it means nothing without.
const NEEDS: [(&str, &[&str]); 9] = [
    ("experts", &["top_k", "expert_parameters", "parameters"]),
    ("top_k", &["experts"]),
    ("expert_parameters", &["experts"]),
    ("expert_layers", &["experts", "layers"]),
    ("hidden", &["layers", "tokens"]),
    ("microbatch_tokens", &["tokens"]),
    ("flops_per_token", &["tokens"]),
    ("efficiency", &["peak_tflops", "tokens"]),
    ("compute_gpus", &["compute"]),
];

/// Ranks are numbered with TP innermost, then EP within DP, then PP.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub(crate) struct Degrees {
    pub tp: u32,
    pub ep: u32,
    pub dp: u32,
    pub pp: u32,
}

impl Degrees {
    pub(super) fn gpus(self) -> u32 {
        self.tp * self.dp * self.pp
    }

    pub(super) fn group(self, team: Team) -> RankGroup {
        let Self { tp, ep, dp, pp } = self;
        let (ranks, stride) = match team {
            Team::Tensor => (tp, 1),
            Team::Expert => (ep, tp),
            Team::Data => (dp, tp),
            Team::ExpertData => (dp / ep, tp * ep),
            Team::Pipeline => (pp, tp * dp),
            Team::All => (self.gpus(), 1),
        };
        RankGroup { ranks, stride }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Job<'a> {
    pub workload: &'a Workload,
    pub degrees: Degrees,
    /// One GPU's forward and backward passes over all its microbatches.
    pub compute: Time,
}

pub(super) fn number<const MAX: u64>(count: Option<Count<MAX>>) -> Option<f64> {
    count.map(|count| count.0 as f64)
}

impl<'a> Job<'a> {
    pub(super) fn new(workload: &'a Workload, gpus: u32) -> Result<Self> {
        check_presence(workload)?;
        let mut job = Self { workload, degrees: degrees(workload, gpus)?, compute: Time::ZERO };
        job.check_sizes()?;
        job.compute = job.compute_time()?;
        Ok(job)
    }

    pub(super) fn keys(&self) -> &'a Keys {
        &self.workload.keys
    }

    pub(super) fn trains(&self) -> bool {
        self.keys().mode != Some(Mode::Inference)
    }

    pub(super) fn is_sharded(&self) -> bool {
        self.keys().sharding == Some(Sharding::Fsdp)
    }

    pub(super) fn overlaps(&self) -> bool {
        self.keys().overlap != Some(Switch::Off)
    }

    pub(super) fn precision(&self) -> Precision {
        self.keys().precision.unwrap_or(Precision::Bf16)
    }

    pub(super) fn gradient_precision(&self) -> Precision {
        self.keys().gradient_precision.unwrap_or(self.precision())
    }

    pub(super) fn interleave(&self) -> f64 {
        number(self.keys().interleave).unwrap_or(1.0)
    }

    /// The fullest pipeline stage's part of `layers`.
    pub(super) fn per_stage(&self, layers: f64) -> f64 {
        (layers / f64::from(self.degrees.pp)).ceil()
    }

    pub(super) fn buckets(&self) -> f64 {
        let one_a_layer = number(self.keys().layers).map(|layers| self.per_stage(layers));
        number(self.keys().buckets).or(one_a_layer).unwrap_or(1.0)
    }

    pub(super) fn tokens_per_replica(&self) -> Option<f64> {
        Some(number(self.keys().tokens)? / f64::from(self.degrees.dp))
    }

    pub(super) fn microbatches(&self) -> f64 {
        let split = self.tokens_per_replica().zip(number(self.keys().microbatch_tokens));
        split.map_or(1.0, |(tokens, most)| (tokens / most).ceil())
    }

    /// The time that a stage idles, in microbatches. Interleaving shortens it only as far as there
    /// are microbatches to fill the stages: the first still passes through all of them in turn,
    /// and each other ends one chunk later.
    pub(super) fn bubble(&self) -> f64 {
        let (stages, chunks) = (f64::from(self.degrees.pp), self.interleave());
        let microbatches = self.microbatches();
        let last_ends = stages + (microbatches - 1.0) / chunks;
        f64::max((stages - 1.0) / chunks, last_ends - microbatches)
    }

    /// How long the step's FLOPs would take at the peak rate.
    pub(super) fn time_at_peak(&self) -> Option<Time> {
        let keys = self.keys();
        let per_token = match keys.flops_per_token {
            Some(flops) => flops.0,
            None => {
                let passes = if self.trains() { 1.0 + BACKWARD_OVER_FORWARD } else { 1.0 };
                FORWARD_FLOPS_PER_PARAMETER * passes * self.active_parameters()?
            }
        };
        let peak = keys.peak_tflops?.0 * FLOPS_PER_TFLOP * f64::from(self.degrees.gpus());
        Some(Time::from_seconds(per_token * number(keys.tokens)? / peak))
    }

    fn active_parameters(&self) -> Option<f64> {
        let keys = self.keys();
        let chosen = number(keys.top_k).zip(number(keys.experts)).map_or(1.0, |(k, all)| k / all);
        let idle = number(keys.expert_parameters).unwrap_or(0.0) * (1.0 - chosen);
        Some(number(keys.parameters)? - idle)
    }

    fn compute_time(&self) -> Result<Time> {
        let (workload, keys) = (self.workload, self.keys());
        let gpus = f64::from(self.degrees.gpus());
        match (keys.compute, keys.efficiency.zip(self.time_at_peak())) {
            (Some(time), _) => Ok(time * number(keys.compute_gpus).map_or(1.0, |it| it / gpus)),
            (None, Some((efficiency, _))) if efficiency.0 == 0.0 => {
                Err(workload.refuse("efficiency", "it is zero", "give a share above 0%"))
            }
            (None, Some((efficiency, at_peak))) => Ok(at_peak / efficiency.0),
            (None, None) if keys.efficiency.is_none() && !workload.listed().is_empty() => {
                Ok(Time::ZERO)
            }
            (None, None) => Err(workload.refuse(
                "compute",
                "the compute time is not given",
                "add `compute = \"800ms\"`, or `efficiency`, `peak_tflops`, `tokens` and `parameters`",
            )),
        }
    }

    fn check_sizes(&self) -> Result<()> {
        let keys = self.keys();
        let Degrees { dp, pp, .. } = self.degrees;
        let stages = f64::from(pp) * self.interleave();
        let experts = number(keys.expert_parameters);
        let at_most = [
            ("top_k", number(keys.top_k), "`experts`", number(keys.experts)),
            ("expert_parameters", experts, "`parameters`", number(keys.parameters)),
            ("expert_layers", number(keys.expert_layers), "`layers`", number(keys.layers)),
            ("pp", Some(pp.into()), "`layers`", number(keys.layers)),
            ("interleave", Some(stages), "`layers`, once multiplied by pp", number(keys.layers)),
            ("dp", Some(dp.into()), "`tokens`, the whole job's batch", number(keys.tokens)),
        ];
        for (key, value, other, limit) in at_most {
            if let Some((value, limit)) = value.zip(limit).filter(|(value, limit)| value > limit) {
                let cause = format!("{value} is more than the {limit} of {other}");
                return Err(self.workload.refuse(key, cause, "correct one of the two"));
            }
        }
        let is_nothing = |budget: Portion| budget.of(Time::from_seconds(1.0)).as_micros() < 1e-3;
        if keys.budget.is_some_and(is_nothing) {
            return Err(self.workload.refuse("budget", "it is zero", "give a time above zero"));
        }
        Ok(())
    }
}

fn check_presence(workload: &Workload) -> Result<()> {
    let given: Vec<&str> = workload.keys.given().collect();
    let first_of = |keys: &[&'static str]| keys.iter().copied().find(|key| given.contains(key));
    if workload.listed().is_empty() && !given.contains(&"parameters") {
        let fix = "add `parameters = \"70B\"`, or list the collectives under [[collectives]]";
        return Err(workload.refuse("parameters", "the model's size is not given", fix));
    }
    if let Some(key) = first_of(&DERIVING_KEYS).filter(|_| !workload.listed().is_empty()) {
        let cause = "it has no effect beside a list of collectives";
        return Err(workload.refuse(key, cause, "remove it, or remove the list"));
    }
    let training_keys = ["gradient_precision", "update"];
    if let Some(key) =
        first_of(&training_keys).filter(|_| workload.keys.mode == Some(Mode::Inference))
    {
        return Err(workload.refuse(key, "it has no effect in inference", "remove it"));
    }
    for (key, needs) in NEEDS.iter().filter(|(key, _)| given.contains(key)) {
        if let Some(missing) = needs.iter().find(|need| !given.contains(need)) {
            return Err(workload.refuse(key, format!("it needs `{missing}`"), "add that key"));
        }
    }
    Ok(())
}

fn degrees(workload: &Workload, gpus: u32) -> Result<Degrees> {
    let keys = &workload.keys;
    let [tp, pp, ep] = [keys.tp, keys.pp, keys.ep].map(|degree| degree.map_or(1, |it| it.0));
    let replica = tp * pp;
    let dp = keys.dp.map_or(u64::from(gpus) / replica, |dp| dp.0);
    let product = u128::from(replica) * u128::from(dp);
    if keys.dp.is_some() && product != u128::from(gpus) {
        let cause =
            format!("tp {tp} × pp {pp} × dp {dp} is {product}, but the job has {gpus} GPUs");
        return Err(workload.refuse(
            "dp",
            cause,
            "correct a degree, or leave `dp` out to infer it",
        ));
    }
    if product != u128::from(gpus) {
        let key = if u64::from(gpus).is_multiple_of(tp) { "pp" } else { "tp" };
        let cause = format!("tp {tp} × pp {pp} is {replica}, which does not divide {gpus} GPUs");
        return Err(workload.refuse(key, cause, "change a degree or the number of nodes"));
    }
    if !dp.is_multiple_of(ep) {
        let fix = "experts are spread over data-parallel ranks, so choose a divisor of dp";
        return Err(workload.refuse("ep", format!("{ep} does not divide dp, which is {dp}"), fix));
    }
    let experts = keys.experts.map_or(1, |experts| experts.0);
    if !experts.is_multiple_of(ep) && (keys.experts.is_some() || workload.listed().is_empty()) {
        let cause = format!("{ep} does not divide `experts`, which is {experts}");
        return Err(workload.refuse("ep", cause, "give each rank a whole number of experts"));
    }
    // Each of them divides the GPU count, so each fits.
    Ok(Degrees { tp: tp as u32, ep: ep as u32, dp: dp as u32, pp: pp as u32 })
}
