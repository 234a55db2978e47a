//! The model's parameters: what each means, and what is believed of it before any fit.

use std::ops::Index;

use super::hardware::Pool::{self, Family, Transport, Wiring};
use crate::model::Side;
use crate::{Bandwidth, Bytes, Error, Result, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Micros,
    Rate,
    Size,
    /// A positive number.
    Factor,
    /// A number between 0 and 1, so that no fit can pass a physical limit.
    Share,
}

/// The deviations are of the value's logarithm, or for a share of the logarithm of its odds.
#[derive(Debug)]
pub(crate) struct Spec {
    pub name: &'static str,
    pub unit: Unit,
    pub prior: f64,
    /// How far the value for all hardware may lie from `prior`.
    pub deviation: f64,
    /// How far one kind of hardware may lie from the rest.
    pub kind_deviation: f64,
    /// How far one site may lie from others with its hardware.
    pub site_deviation: f64,
    pub pools: &'static [Pool],
}

macro_rules! parameters {
    ($($(#[$doc:meta])* $id:ident $name:literal $unit:ident $prior:literal, $deviations:expr, $pools:expr;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Parameter {
            $($(#[$doc])* $id,)+
        }

        impl Parameter {
            pub(crate) const ALL: [Self; COUNT] = [$(Self::$id),+];
        }

        pub(crate) const COUNT: usize = [$($name),+].len();

        static SPECS: [Spec; COUNT] = [$(Spec {
            name: $name,
            unit: Unit::$unit,
            prior: $prior,
            deviation: $deviations[0],
            kind_deviation: $deviations[1],
            site_deviation: $deviations[2],
            pools: &$pools,
        }),+];
    };
}

parameters! {
    /// The host's time to launch on one GPU. A process pays it for each GPU that it drives.
    Launch "host.launch" Micros 4.6, [0.3, 0.0, 0.25], [];
    /// The part of the shorter of launching and running that the longer does not hide.
    LaunchExposed "host.exposed" Share 0.1, [1.0, 0.0, 0.6], [];
    /// Starting and ending a kernel, under LL.
    Kernel "kernel.start" Micros 5.0, [0.4, 0.25, 0.2], [Family];
    KernelLl128 "kernel.ll128_factor" Factor 1.8, [0.4, 0.15, 0.15], [Family];
    KernelSimple "kernel.simple_factor" Factor 2.0, [0.5, 0.2, 0.15], [Family];
    KernelDirect "kernel.direct_factor" Factor 1.3, [0.5, 0.2, 0.15], [Family];
    /// What one channel moves.
    ChannelRate "kernel.channel_rate" Rate 25.0, [0.3, 0.25, 0.15], [Family];

    /// α of one ring step inside a domain, under LL.
    Hop "domain.alpha" Micros 0.9, [0.4, 0.25, 0.1], [Family, Wiring];
    HopLl128 "domain.alpha_ll128_factor" Factor 1.7, [0.5, 0.15, 0.1], [Family];
    HopSimple "domain.alpha_simple_factor" Factor 5.0, [0.5, 0.25, 0.1], [Family, Wiring];
    HopTree "domain.alpha_tree_factor" Factor 0.9, [0.4, 0.15, 0.1], [Family];
    /// What a hop adds, as a multiple of α, once its payload is well past the knee.
    HopGrowth "domain.alpha_growth" Factor 0.5, [0.7, 0.3, 0.3], [Family, Wiring];
    HopKnee "domain.alpha_knee" Size 4000.0, [1.0, 0.0, 0.3], [];
    /// The part of a chunk's own transfer that each hop waits for.
    Fill "domain.fill" Factor 0.2, [1.0, 0.3, 0.2], [Family];
    /// u_r of a GPU's links, in a ring under Simple.
    LinkUse "domain.utilisation" Share 0.82, [0.5, 0.4, 0.1], [Family, Wiring];
    LinkLl "domain.ll_share" Share 0.4, [0.5, 0.4, 0.15], [Family, Wiring];
    LinkLl128 "domain.ll128_share" Share 0.85, [0.5, 0.4, 0.2], [Family];
    LinkTree "domain.tree_share" Share 0.7, [0.7, 0.3, 0.3], [Family];
    /// Under Simple a transfer of time X takes √(ramp·X) longer, up to the cap.
    Ramp "domain.ramp" Micros 3.0, [1.0, 0.6, 0.3], [Family, Wiring];
    RampCap "domain.ramp_cap" Micros 150.0, [0.8, 0.5, 0.2], [Family];
    /// The part of the shorter of latency and transfer that the longer does not hide.
    ExposedLl "domain.exposed_ll" Share 0.6, [1.0, 0.0, 0.4], [];
    ExposedLl128 "domain.exposed_ll128" Share 0.6, [1.0, 0.0, 0.4], [];
    ExposedSimple "domain.exposed_simple" Share 0.4, [1.0, 0.0, 0.4], [];
    /// Copying a rank's own shard, counted in ring steps.
    CopyAllReduce "domain.copy_all_reduce" Factor 0.2, [1.0, 0.6, 0.3], [Family, Wiring];
    CopyOnePass "domain.copy_one_pass" Factor 0.4, [1.0, 0.4, 0.2], [Family, Wiring];
    /// The rate that a ring keeps for each doubling of a domain past eight GPUs.
    WideRing "domain.wide_share" Share 0.93, [0.8, 0.0, 0.4], [];
    /// The part of a chain's latency that shows when operations are queued back to back.
    ChainLatency "chain.latency_share" Share 0.02, [1.0, 0.0, 0.3], [];
    ChainFill "chain.fill_factor" Factor 2.0, [1.0, 0.0, 0.3], [];

    /// u_r of PCIe, with P2P and inside one socket.
    PcieUse "pcie.utilisation" Share 0.65, [0.7, 0.0, 0.9], [];
    PcieHostCopy "pcie.no_p2p_share" Share 0.6, [0.8, 0.0, 0.9], [];
    PcieSockets "pcie.cross_socket_share" Share 0.8, [0.8, 0.0, 1.2], [];

    /// u_r of a GPU's links under NVLS.
    NvlsUse "nvls.utilisation" Share 0.68, [0.3, 0.3, 0.05], [Family];
    NvlsLatency "nvls.latency" Micros 22.0, [0.6, 0.3, 0.15], [Family];
    NvlsPerGpu "nvls.latency_per_gpu" Micros 0.4, [0.8, 0.0, 0.2], [];
    NvlsRamp "nvls.ramp" Micros 15.0, [1.0, 0.6, 0.3], [Family];
    NvlsRampCap "nvls.ramp_cap" Micros 200.0, [0.8, 0.5, 0.2], [Family];
    WideNvls "nvls.wide_share" Share 0.93, [0.8, 0.0, 0.3], [];

    DirectPerPeer "direct.latency_per_peer" Micros 0.3, [0.8, 0.0, 0.2], [];
    /// What a send adds once it is too large for LL.
    DirectGrowth "direct.latency_growth" Micros 3.0, [0.8, 0.3, 0.2], [Family];
    AllToAllShare "direct.alltoall_share" Share 0.92, [0.8, 0.5, 0.3], [Family, Wiring];
    SendRecvShare "direct.sendrecv_share" Share 0.9, [0.8, 0.0, 0.6], [];
    /// A send among eight GPUs gets only a few channels, with this rate, until it is this large.
    SendRecvRate "direct.sendrecv_start_rate" Rate 80.0, [0.5, 0.3, 0.3], [Family];
    SendRecvSplit "direct.sendrecv_start_size" Size 67e6, [0.4, 0.0, 0.3], [];
    DirectRamp "direct.ramp" Micros 6.0, [1.0, 0.5, 0.3], [Family];
    CopyDirect "direct.copy" Factor 0.3, [1.0, 0.4, 0.2], [Family];
    WideDirect "direct.wide_share" Share 0.95, [0.8, 0.0, 0.4], [];

    /// NCCL's own estimates over ours of them, which differ by version and by what it detects.
    TunerLatencyLl "tuner.ll_latency" Factor 1.0, [0.04, 0.1, 0.05], [Family];
    TunerLatencyLl128 "tuner.ll128_latency" Factor 1.0, [0.04, 0.1, 0.05], [Family];
    TunerLatencyTree "tuner.tree_latency" Factor 1.0, [0.04, 0.1, 0.05], [Family];
    TunerLatencyNvls "tuner.nvls_latency" Factor 1.0, [0.04, 0.1, 0.05], [Family];
    TunerTransferLl "tuner.ll_transfer" Factor 1.0, [0.06, 0.15, 0.08], [Family];
    TunerTransferLl128 "tuner.ll128_transfer" Factor 1.0, [0.02, 0.05, 0.02], [Family];

    /// Waking the host's proxy thread.
    Proxy "network.start" Micros 2.0, [0.8, 0.5, 0.5], [Transport];
    /// α of one tree level across the network, under LL.
    NetHop "network.alpha" Micros 6.0, [0.5, 0.6, 0.2], [Transport];
    NetHopLl128 "network.alpha_ll128_factor" Factor 1.5, [0.4, 0.2, 0.2], [Transport];
    NetHopSimple "network.alpha_simple_factor" Factor 2.5, [0.5, 0.3, 0.25], [Transport];
    NetHopRing "network.alpha_ring_factor" Factor 0.6, [0.4, 0.0, 0.2], [];
    NetHopNvls "network.alpha_nvls_factor" Factor 4.0, [0.5, 0.4, 0.2], [Transport];
    NetHopDirect "network.alpha_direct_factor" Factor 1.5, [0.6, 0.0, 0.3], [];
    /// What a hop adds once its payload spans many packets.
    NetGrowth "network.alpha_growth" Micros 3.0, [0.8, 0.5, 0.6], [Transport];
    NetKnee "network.alpha_knee" Size 4000.0, [1.0, 0.0, 0.3], [];
    /// u_r of the NICs, in a ring under Simple.
    NetUse "network.utilisation" Share 0.94, [0.5, 0.6, 0.7], [Transport];
    /// The rate kept for each doubling of the domains past two.
    Crowding "network.doubling_share" Share 0.99, [0.8, 0.5, 1.0], [Transport];
    /// LL passes through host memory, at this rate for each channel.
    NetLlRate "network.ll_channel_rate" Rate 2.0, [0.7, 0.6, 0.4], [Transport];
    NetLl128 "network.ll128_share" Share 0.9, [0.4, 0.3, 0.4], [Transport];
    NetTree "network.tree_share" Share 0.92, [0.8, 0.4, 0.6], [Transport];
    /// A further share for trees with inner nodes, which three domains or more have.
    NetDeepTree "network.deep_tree_share" Share 0.88, [0.8, 0.4, 0.6], [Transport];
    NetNvls "network.nvls_share" Share 0.97, [0.8, 0.0, 0.6], [];
    NetDirect "network.direct_share" Share 0.88, [0.6, 0.5, 1.2], [Transport];
    /// What a node's CPUs can push through plain sockets.
    SocketRate "network.socket_rate" Rate 8.0, [0.7, 0.0, 0.5], [];
    /// The algbw of one channel of a tree between two domains.
    TreeChannelRate "network.tree_channel_rate" Rate 12.0, [0.5, 0.3, 0.2], [Family];
    DeepTreeChannel "network.deep_tree_channel_share" Share 0.6, [0.6, 0.3, 0.3], [Family];
    /// The share of their rate that a GPU's links keep while it also feeds a NIC.
    RingLinkShare "network.ring_link_share" Share 0.93, [0.6, 0.4, 0.5], [Family];
    NvlsLinkShare "network.nvls_link_share" Share 0.92, [0.8, 0.4, 0.3], [Family];
    SharpLinkShare "network.sharp_link_share" Share 0.7, [0.6, 0.3, 0.1], [Family];
    NvlsTreePerGpu "network.nvls_latency_per_gpu" Micros 2.0, [1.0, 0.0, 0.4], [];
    NetFillLl "network.fill_ll" Factor 0.5, [1.0, 0.4, 0.4], [Transport];
    NetFillTree "network.fill_tree" Factor 0.3, [1.0, 0.3, 0.3], [Transport];
    NetFillRing "network.fill_ring" Factor 0.2, [1.0, 0.3, 0.3], [Transport];
    NetFillNvls "network.fill_nvls" Factor 0.2, [1.0, 0.0, 0.3], [];
    /// The largest piece that a channel sends in one step.
    ChunkLl "network.chunk_ll" Size 32000.0, [1.0, 0.0, 0.3], [];
    Chunk "network.chunk" Size 700000.0, [1.0, 0.0, 0.3], [];
    NetRamp "network.ramp" Micros 3.0, [1.0, 0.5, 0.5], [Transport];
    NetRampCap "network.ramp_cap" Micros 200.0, [1.0, 0.0, 0.4], [];
    NetExposedRing "network.exposed_ring" Share 0.5, [1.0, 0.8, 0.5], [Transport];
    NetExposedTree "network.exposed_tree" Share 0.8, [1.0, 0.0, 0.4], [];
    /// The least time between two of a ring's messages on one connection.
    GapLl "network.gap_ll" Micros 2.0, [0.7, 0.6, 0.5], [Transport];
    GapLl128 "network.gap_ll128" Micros 5.0, [0.7, 0.5, 0.4], [Transport];
    GapSimple "network.gap_simple" Micros 15.0, [0.7, 0.5, 0.4], [Transport];
    NetPerPeer "network.latency_per_peer" Micros 4.0, [0.6, 0.4, 0.4], [Transport];

    NetTunerLatencyLl "tuner.network_ll_latency" Factor 1.0, [0.1, 0.08, 0.08], [Transport];
    NetTunerLatencyLl128 "tuner.network_ll128_latency" Factor 1.0, [0.1, 0.08, 0.08], [Transport];
    NetTunerLatencyTree "tuner.network_tree_latency" Factor 1.0, [0.1, 0.08, 0.08], [Transport];
    NetTunerLatencyNvls "tuner.network_nvls_latency" Factor 1.0, [0.2, 0.1, 0.1], [Transport];
    NetTunerTransferLl "tuner.network_ll_transfer" Factor 1.0, [0.2, 0.15, 0.15], [Transport];
    NetTunerTransferLl128 "tuner.network_ll128_transfer" Factor 1.0, [0.03, 0.02, 0.02], [Transport];
    NetTunerTransferTree "tuner.network_tree_transfer" Factor 1.0, [0.1, 0.08, 0.08], [Transport];
    NetTunerTransferNvls "tuner.network_nvls_transfer" Factor 1.0, [0.05, 0.0, 0.04], [];
}

impl Parameter {
    pub(crate) fn spec(self) -> &'static Spec {
        &SPECS[self as usize]
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        let find =
            |name: &str| SPECS.iter().position(|spec| spec.name == name).map(|at| Self::ALL[at]);
        let found = find(name).or_else(|| find(&name.replace("utilization", "utilisation")));
        found.ok_or_else(|| Error::unknown("parameter", name, SPECS.iter().map(|spec| spec.name)))
    }

    /// The table lists the domain's parameters first.
    pub(crate) fn side(self) -> Side {
        if self < Self::Proxy { Side::Domain } else { Side::Network }
    }

    /// Reads a value with its unit.
    pub(crate) fn parse(self, text: &str) -> Result<f64> {
        let unit = self.spec().unit;
        let value = match unit {
            Unit::Micros => text.parse::<Time>().map(Time::as_micros),
            Unit::Rate => Bandwidth::parse_explicit(text).map(Bandwidth::as_gigabytes_per_second),
            Unit::Size => text.parse::<Bytes>().map(Bytes::as_f64),
            Unit::Factor | Unit::Share => Ok(text.trim().parse().unwrap_or(f64::NAN)),
        };
        let (least, most) = unit.limits();
        let value = value.and_then(|value| match value {
            _ if (0.0..=most).contains(&value) && (value > 0.0 || unit == Unit::Micros) => {
                Ok(value.max(least))
            }
            _ => Err(Error::new(
                format!("`{text}` is out of range"),
                format!("give a number above 0 and up to {most}"),
            )),
        });
        value.map_err(|error| error.about(self.spec().name))
    }
}

impl Unit {
    /// The logit of a share is kept finite by stopping this short of 0 and 1.
    const SLIVER: f64 = 1e-6;

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Micros => "µs",
            Self::Rate => "GB/s",
            Self::Size => "KiB",
            Self::Factor | Self::Share => "",
        }
    }

    /// `value` in the unit of [`Self::symbol`].
    pub(crate) fn shown(self, value: f64) -> f64 {
        if self == Self::Size { value / 1024.0 } else { value }
    }

    pub(crate) fn limits(self) -> (f64, f64) {
        match self {
            Self::Share => (Self::SLIVER, 1.0),
            Self::Size => (1.0, 1e12),
            _ => (Self::SLIVER, 1e9),
        }
    }

    /// The scale on which values are fitted, where every number is allowed.
    pub(crate) fn to_free(self, value: f64) -> f64 {
        match self {
            Self::Share => (value / (1.0 - value).max(Self::SLIVER)).ln(),
            _ => value.ln(),
        }
    }

    pub(crate) fn at_free(self, free: f64) -> f64 {
        let (least, most) = self.limits();
        let value = if self == Self::Share { 1.0 / (1.0 + (-free).exp()) } else { free.exp() };
        value.clamp(least, most)
    }
}

/// A number for each parameter, such as its value on the free scale or a sensitivity to that.
pub(crate) type Vector = [f64; COUNT];

/// Every parameter's value for one kind of hardware.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Values(Vector);

impl Values {
    /// What is believed before any fit, on the free scale.
    pub(crate) fn prior() -> Vector {
        Parameter::ALL.map(|it| it.spec().unit.to_free(it.spec().prior))
    }

    pub(crate) fn at(free: &Vector) -> Self {
        Self(Parameter::ALL.map(|it| it.spec().unit.at_free(free[it as usize])))
    }

    pub(crate) fn free(&self) -> Vector {
        Parameter::ALL.map(|it| it.spec().unit.to_free(self[it]))
    }

    pub(super) fn set(&mut self, parameter: Parameter, value: f64) {
        self.0[parameter as usize] = value;
    }

    pub(super) fn time(&self, parameter: Parameter) -> Time {
        Time::from_micros(self[parameter])
    }

    pub(super) fn rate(&self, parameter: Parameter) -> Bandwidth {
        Bandwidth::from_gigabytes_per_second(self[parameter])
    }
}

impl Index<Parameter> for Values {
    type Output = f64;
    fn index(&self, parameter: Parameter) -> &f64 {
        &self.0[parameter as usize]
    }
}
