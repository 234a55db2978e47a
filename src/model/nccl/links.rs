//! The latencies and rates that one protocol gets on one job: what the algorithms are built from.

use super::job::Job;
use super::parameter::Parameter::{self, *};
use super::parameter::Values;
use super::pipeline::{Lane, Payload, slower};
use super::tuner::MOST_PLANNED;
use crate::model::Bottleneck;
use crate::model::traffic::Stage;
use crate::topology::{Pattern, Transport};
use crate::{Bandwidth, Bytes, Protocol, Time};

/// The bytes for which NCCL adds a channel: its threads, times the bytes it wants for each.
const BYTES_PER_CHANNEL: [f64; 3] = [512.0 * 8.0, 640.0 * 8.0, 512.0 * 64.0];
/// Half of every LL packet is flags.
const LL_PAYLOAD_SHARE: f64 = 0.5;

/// A job's parameter values, and what follows from them for every protocol alike.
pub(super) struct Setting<'a> {
    pub job: &'a Job,
    pub values: &'a Values,
    /// The usable share of the NICs and uplinks, at the job's scale.
    network_use: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Links<'a> {
    pub job: &'a Job,
    pub values: &'a Values,
    pub protocol: Protocol,
    network_use: f64,
}

/// A rate, and what sets it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limit(pub Bandwidth, pub Bottleneck);

impl Limit {
    pub(super) fn times(self, share: f64) -> Self {
        Self(self.0 * share, self.1)
    }

    pub(super) fn capped_by_channels(self, cap: Bandwidth) -> Self {
        Self(slower(self.0, cap), if cap < self.0 { Bottleneck::Channels } else { self.1 })
    }
}

impl<'a> Setting<'a> {
    pub(super) fn new(job: &'a Job, values: &'a Values) -> Self {
        Self { job, values, network_use: values[NetUse] * kept(values[Crowding], job.breadth) }
    }

    pub(super) fn links(&self, protocol: Protocol) -> Links<'a> {
        Links { job: self.job, values: self.values, protocol, network_use: self.network_use }
    }
}

fn kept(share: f64, doublings: f64) -> f64 {
    if doublings > 0.0 { share.powf(doublings) } else { 1.0 }
}

impl Links<'_> {
    /// The factors for LL128 and Simple, where LL has 1.
    fn over_ll(&self, ll128: Parameter, simple: Parameter) -> f64 {
        self.protocol.pick([1.0, self.values[ll128], self.values[simple]])
    }

    pub(super) fn proxy(&self) -> Time {
        if self.job.crosses_network() { self.values.time(Proxy) } else { Time::ZERO }
    }

    pub(super) fn start(&self) -> Time {
        self.values.time(Kernel) * self.over_ll(KernelLl128, KernelSimple) + self.proxy()
    }

    pub(super) fn hop(&self) -> Time {
        self.values.time(Hop) * self.over_ll(HopLl128, HopSimple)
    }

    pub(super) fn network_hop(&self) -> Time {
        self.values.time(NetHop) * self.over_ll(NetHopLl128, NetHopSimple)
    }

    /// The share of its rate that a wide domain keeps.
    pub(super) fn in_wide_domain(&self, per_doubling: Parameter) -> f64 {
        kept(self.values[per_doubling], self.job.width)
    }

    pub(super) fn payload(&self) -> Payload {
        Payload {
            least: self.protocol.pick(BYTES_PER_CHANNEL),
            channels: self.job.plan.running_channels(),
            pieces: 1.0,
            most: f64::INFINITY,
            chunk: self.values[self.protocol.pick([ChunkLl, Chunk, Chunk])],
        }
    }

    /// What a GPU can send inside its domain, before any protocol's overhead.
    pub(super) fn link_at(&self, utilisation: f64) -> Limit {
        self.with_forced_channels(Limit(self.job.layout.link * utilisation, Bottleneck::Domain))
    }

    /// What a GPU can send inside its domain, in a ring.
    pub(super) fn link(&self) -> Limit {
        let values = self.values;
        let utilisation = self.job.pcie.map_or(values[LinkUse], |pcie| {
            // Without P2P every byte goes up to the host, through the switch's one link.
            let host_copy = if pcie.p2p { 1.0 } else { values[PcieHostCopy] / pcie.per_switch };
            values[PcieUse]
                * host_copy
                * if pcie.crosses_sockets { values[PcieSockets] } else { 1.0 }
        });
        self.link_at(utilisation).times(self.protocol.pick([
            values[LinkLl],
            values[LinkLl128],
            1.0,
        ]))
    }

    /// What a domain can send through its channels, each of which leaves by one GPU.
    pub(super) fn exit(&self, pattern: Pattern) -> Limit {
        let reached = self.job.layout.gpu_exit() * MOST_PLANNED;
        let is_short_of_channels = reached < self.job.layout.exit;
        let limit = if is_short_of_channels {
            Limit(reached, Bottleneck::Channels)
        } else {
            Limit(self.job.layout.exit, Bottleneck::Nic)
        };
        self.exit_through(limit, pattern)
    }

    /// What a domain can send through `nics`, and through the uplinks beyond them.
    pub(super) fn exit_through(&self, nics: Limit, pattern: Pattern) -> Limit {
        let uplinks = self.job.uplinks(pattern).filter(|uplinks| uplinks.exit < nics.0);
        let mut exit =
            uplinks.map_or(nics, |it| Limit(it.exit, it.level.into())).times(self.network_use);
        if self.job.hardware.transport == Some(Transport::Tcp) {
            exit.0 = slower(exit.0, self.values.rate(SocketRate));
        }
        let exit = self.with_forced_channels(exit);
        match self.protocol {
            Protocol::Ll => {
                let through_host = self.values.rate(NetLlRate) * self.job.plan.running_channels();
                exit.times(LL_PAYLOAD_SHARE).capped_by_channels(through_host)
            }
            Protocol::Ll128 => exit.times(self.values[NetLl128]),
            Protocol::Simple => exit,
        }
    }

    fn with_forced_channels(&self, limit: Limit) -> Limit {
        let cap = |channels| self.values.rate(ChannelRate) * f64::from(channels);
        self.job.forced.channels.map_or(limit, |channels| limit.capped_by_channels(cap(channels)))
    }

    /// `stage` inside a domain. Each step takes `hop`, and waits for `fill` of a chunk.
    pub(super) fn domain_lane(&self, stage: Stage, hop: Time, fill: f64, limit: Limit) -> Lane {
        let is_ramped = self.protocol == Protocol::Simple;
        Lane {
            growth: hop * stage.steps * self.values[HopGrowth],
            knee: self.values[HopKnee],
            ramp: if is_ramped { self.values.time(Ramp) } else { Time::ZERO },
            ramp_cap: self.values.time(RampCap),
            ..self.lane(stage, hop, fill, limit)
        }
        .if_used(self.job.layout.gpus_per_domain)
    }

    /// `stage` across the network. Each step takes `hop`, and waits for `fill` of a chunk.
    pub(super) fn network_lane(&self, stage: Stage, hop: Time, fill: f64, limit: Limit) -> Lane {
        Lane {
            growth: self.values.time(NetGrowth) * stage.steps,
            knee: self.values[NetKnee],
            ramp: self.values.time(NetRamp),
            ramp_cap: self.values.time(NetRampCap),
            ..self.lane(stage, hop, fill, limit)
        }
        .if_used(self.job.layout.domains)
    }

    fn lane(&self, stage: Stage, hop: Time, fill: f64, Limit(rate, limit): Limit) -> Lane {
        let channel_rate = rate / self.job.plan.running_channels();
        Lane {
            steps: stage.steps,
            latency: hop * stage.steps,
            fill: Bytes::new(1) / channel_rate * (fill * stage.steps),
            share: stage.share,
            rate,
            limit,
            ..Lane::IDLE
        }
    }
}

impl Lane {
    fn if_used(self, members: u32) -> Self {
        if members > 1 { self } else { Self::IDLE }
    }
}
