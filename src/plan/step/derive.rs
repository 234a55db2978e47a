//! From a job to its schedule: what each kind of parallelism sends, and when.

use super::job::{BACKWARD_OVER_FORWARD, Job, number};
use super::schedule::{Flow, Local, Schedule, Ticket};
use super::workload::{Listed, Team};
use crate::{Bytes, Collective, Error, Result, Time};

/// One after attention and one after the feed-forward block, in each direction.
const ALL_REDUCES_PER_LAYER: f64 = 2.0;
/// Dispatch and combine, in each direction.
const ALL_TO_ALLS_PER_LAYER: f64 = 2.0;
const LARGEST_MESSAGE: f64 = (1u64 << 60) as f64;

pub(super) fn schedule(job: &Job) -> Result<Schedule> {
    let mut schedule = Schedule::new(job.overlaps());
    schedule.work(Local::Straggler, job.keys().straggler.unwrap_or_default());
    if job.workload.listed().is_empty() {
        Passes::new(job, &mut schedule)?.run();
    } else {
        add_listed(job, &mut schedule)?;
    }
    schedule.wait_for_all();
    schedule.work(Local::Update, job.keys().update.unwrap_or_default());
    Ok(schedule)
}

fn add_listed(job: &Job, schedule: &mut Schedule) -> Result<()> {
    let mut events = Vec::new();
    for listed in job.workload.listed() {
        let ready = listed.ready.map_or(job.compute, |ready| ready.of(job.compute));
        if ready > job.compute {
            let cause = format!("ready: {ready} is after compute ends, at {}", job.compute);
            let error =
                Error::new(cause, "give a time within `compute`, or a share such as \"85%\"");
            return Err(job.workload.locate(error, listed));
        }
        if job.degrees.group(listed.team).ranks > 1 {
            let Listed { team, collective, size, algorithm, .. } = *listed;
            let (name, count) = (listed.name.clone(), listed.count as f64);
            let flow = Flow { name, team, collective, size, count, algorithm };
            events.push((ready, schedule.add_flow(flow), listed));
        }
    }
    events.sort_by(|a, b| a.0.as_micros().total_cmp(&b.0.as_micros()));
    let mut done = Time::ZERO;
    for (ready, flow, listed) in events {
        schedule.work(Local::Compute, ready - done);
        done = ready;
        match listed.ready {
            Some(_) => schedule.start(flow, listed.count as f64),
            None => schedule.block_on(flow, listed.count as f64),
        };
    }
    schedule.work(Local::Compute, job.compute - done);
    Ok(())
}

/// Lays out forward and backward passes. Like microbatches are laid out once, `times` as long.
struct Passes<'a> {
    job: &'a Job<'a>,
    schedule: &'a mut Schedule,
    /// Flows that compute waits for, each with its count in one pass of one microbatch.
    blocking: Vec<(usize, f64)>,
    /// Flows with one collective for each bucket.
    gathers: Vec<usize>,
    reductions: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Forward,
    Backward,
}

impl<'a> Passes<'a> {
    fn new(job: &'a Job, schedule: &'a mut Schedule) -> Result<Self> {
        let (blocking, gathers, reductions) = Default::default();
        let mut passes = Self { job, schedule, blocking, gathers, reductions };
        passes.add_activations()?;
        let keys = job.keys();
        let experts = number(keys.expert_parameters).unwrap_or(0.0);
        let dense = number(keys.parameters).unwrap_or(0.0) - experts;
        passes.add_weights(Team::Data, "", dense)?;
        passes.add_weights(Team::ExpertData, "expert ", experts / f64::from(job.degrees.ep))?;
        Ok(passes)
    }

    /// Adds a flow, unless it has nothing to send or nobody to send it to.
    fn flow(
        &mut self,
        name: String,
        team: Team,
        collective: Collective,
        (bytes, count): (f64, f64),
    ) -> Result<Option<usize>> {
        if self.job.degrees.group(team).ranks < 2 || bytes == 0.0 {
            return Ok(None);
        }
        if bytes > LARGEST_MESSAGE {
            let cause = format!("one message of {name} would be larger than 1024 PiB");
            return Err(self.job.workload.refuse("tokens", cause, "check `tokens` and `hidden`"));
        }
        let size = Bytes::new(bytes.ceil() as u64);
        let flow = Flow { name, team, collective, size, count, algorithm: None };
        Ok(Some(self.schedule.add_flow(flow)))
    }

    fn add_activations(&mut self) -> Result<()> {
        let (job, keys) = (self.job, self.job.keys());
        let (Some(hidden), Some(layers), Some(tokens)) =
            (number(keys.hidden), number(keys.layers), job.tokens_per_replica())
        else {
            return Ok(());
        };
        let whole = tokens / job.microbatches() * hidden * job.precision().bytes();
        let shard = whole / f64::from(job.degrees.tp);
        let routed = shard * number(keys.top_k).unwrap_or(0.0);
        let sums = ALL_REDUCES_PER_LAYER * job.per_stage(layers);
        let routings =
            ALL_TO_ALLS_PER_LAYER * job.per_stage(number(keys.expert_layers).unwrap_or(layers));
        for (name, team, collective, bytes, count) in [
            ("activations", Team::Tensor, Collective::AllReduce, whole, sums),
            ("routed tokens", Team::Expert, Collective::AllToAll, routed, routings),
            ("stage outputs", Team::Pipeline, Collective::SendRecv, shard, job.interleave()),
        ] {
            let flow =
                self.flow(name.into(), team, collective, (bytes, count * self.passes_per_step()))?;
            self.blocking.extend(flow.map(|flow| (flow, count)));
        }
        Ok(())
    }

    /// Every data-parallel rank reduces all that it computes, however many such ranks there are.
    fn add_weights(&mut self, team: Team, prefix: &str, parameters: f64) -> Result<()> {
        let job = self.job;
        let bucket = parameters / f64::from(job.degrees.tp * job.degrees.pp) / job.buckets();
        let (mut reduction, mut rounds) = (Collective::AllReduce, 1.0);
        if job.is_sharded() {
            (reduction, rounds) = (Collective::ReduceScatter, job.microbatches());
            let bytes = bucket * job.precision().bytes();
            let sent = (bytes, job.buckets() * self.passes_per_step());
            let flow = self.flow(format!("{prefix}weights"), team, Collective::AllGather, sent)?;
            self.gathers.extend(flow);
        }
        if job.trains() {
            let bytes = bucket * job.gradient_precision().bytes();
            let flow = self.flow(
                format!("{prefix}gradients"),
                team,
                reduction,
                (bytes, job.buckets() * rounds),
            )?;
            self.reductions.extend(flow);
        }
        Ok(())
    }

    fn passes(&self) -> &'static [Pass] {
        if self.job.trains() { &[Pass::Forward, Pass::Backward] } else { &[Pass::Forward] }
    }

    fn passes_per_step(&self) -> f64 {
        self.passes().len() as f64 * self.job.microbatches()
    }

    fn run(mut self) {
        let job = self.job;
        let microbatches = job.microbatches();
        let passes = self.passes();
        self.plain(Local::Bubble, passes, job.bubble());
        if job.is_sharded() {
            passes.iter().for_each(|&pass| self.bucketed(pass, microbatches));
        } else if self.reductions.is_empty() {
            self.plain(Local::Compute, passes, microbatches);
        } else {
            // Gradients accumulate, and are reduced during the last backward pass alone.
            self.plain(Local::Compute, passes, microbatches - 1.0);
            self.plain(Local::Compute, &[Pass::Forward], 1.0);
            self.bucketed(Pass::Backward, 1.0);
        }
    }

    /// Passes with nothing running beside them.
    fn plain(&mut self, kind: Local, passes: &[Pass], times: f64) {
        if times == 0.0 {
            return;
        }
        let compute: Time = passes.iter().map(|&pass| self.compute_of(pass)).sum();
        self.schedule.work(kind, compute * times);
        for &(flow, count) in &self.blocking {
            self.schedule.block_on(flow, count * passes.len() as f64 * times);
        }
    }

    /// A pass in which each bucket is gathered one ahead of its use, and reduced after it.
    fn bucketed(&mut self, pass: Pass, times: f64) {
        let buckets = self.job.buckets();
        let mut gathering = self.gather(times);
        for bucket in 1..=buckets as u64 {
            gathering.drain(..).for_each(|ticket| self.schedule.wait_for(ticket));
            if bucket < buckets as u64 {
                gathering = self.gather(times);
            }
            self.plain(Local::Compute, &[pass], times / buckets);
            if pass == Pass::Backward {
                for &flow in &self.reductions {
                    self.schedule.start(flow, times);
                }
            }
        }
    }

    fn gather(&mut self, times: f64) -> Vec<Ticket> {
        self.gathers.iter().map(|&flow| self.schedule.start(flow, times)).collect()
    }

    /// One microbatch's compute.
    fn compute_of(&self, pass: Pass) -> Time {
        let backward = if self.job.trains() { BACKWARD_OVER_FORWARD } else { 0.0 };
        let forward = self.job.compute / self.job.microbatches() / (1.0 + backward);
        if pass == Pass::Forward { forward } else { forward * backward }
    }
}
