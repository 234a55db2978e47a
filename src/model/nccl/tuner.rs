//! What NCCL believes. It runs whatever it estimates to be fastest, so its beliefs decide which
//! algorithm runs, and the rest of the model decides how long that takes.
//!
//! The figures are those of NCCL 2.30's tuner. Triples are for LL, LL128 and Simple.

use super::hardware::{Family, Hardware};
use crate::model::traffic::others;
use crate::topology::{Cluster, Layout, Transport, Wiring};
use crate::{Bandwidth, Protocol};

/// NCCL plans at most this many channels, and then runs two for each.
pub(super) const MOST_PLANNED: f64 = 16.0;
const RUN_PER_PLANNED: f64 = 2.0;
/// The share of the datasheet's rate that it plans with.
const NVLINK_SHARE: f64 = 0.8;
const PCIE_SHARE: f64 = 0.76;
const NIC_SHARE: f64 = 0.96;
/// The most that LL carries between two nodes, and among more, in GB/s.
const NETWORK_LL: [f64; 2] = [39.0, 20.4];
/// The latency that AWS's plugin reports, in µs.
const EFA_LATENCY: f64 = 75.0;

/// One GPU generation's limits in GB/s. Arrays are for one node, two, and more.
#[derive(Debug)]
pub(super) struct Generation {
    /// What one channel is planned at, inside a node and across nodes.
    channel: [f64; 2],
    ll: f64,
    pub ring_ll128: f64,
    pub tree_ll128: [f64; 3],
    pub tree: [f64; 3],
    pub nvls_tree: [f64; 3],
    pub nvls_channel: f64,
    pub nvls_efficiency: f64,
    /// What the latency of a Simple AllReduce ring across nodes is multiplied by.
    pub plateau: f64,
}

const VOLTA: Generation = Generation {
    channel: [20.0, 25.0],
    ll: 39.0,
    ring_ll128: 20.0,
    tree_ll128: [20.0; 3],
    tree: [26.5, 18.5, 10.0],
    plateau: 1.9,
    ..HOPPER
};
const AMPERE: Generation = Generation { ll: 87.7, tree: [24.0, 23.6, 17.8], plateau: 1.4, ..VOLTA };
const HOPPER: Generation = Generation {
    channel: [30.0, 50.0],
    ll: 141.0,
    ring_ll128: 36.7,
    tree_ll128: [36.7, 36.7, 29.0],
    tree: [38.7, 41.4, 36.0],
    nvls_tree: [0.0, 57.7, 45.5],
    nvls_channel: 60.0,
    nvls_efficiency: 0.85,
    plateau: 1.4,
};
const BLACKWELL: Generation = Generation {
    channel: [45.0, 50.0],
    ll: 282.0,
    ring_ll128: 40.0,
    tree_ll128: [55.6, 31.67, 20.0],
    tree: [70.0, 42.8, 24.0],
    nvls_tree: [0.0, 96.0, 80.0],
    nvls_channel: 90.0,
    nvls_efficiency: 0.74,
    plateau: 1.4,
};

/// The channels that NCCL would plan for a job. It sees the datasheet rates of the links, the NICs
/// and their PCIe slots, and no slow link, uplink or cap. Rates are in GB/s.
#[derive(Debug, Clone, Copy)]
pub(super) struct Plan {
    pub generation: &'static Generation,
    /// 0, 1 or 2, for one domain, two, or more.
    pub reach: usize,
    /// Not rounded, so that times change smoothly with the hardware.
    pub channels: f64,
    /// What all the channels of a ring carry.
    pub ring: f64,
    /// What those of a tree carry: between two domains each byte crosses only once.
    pub tree: f64,
    pub link: f64,
    pub exit: f64,
    pub ll: f64,
    /// What the network plugin adds to each hop, in µs.
    pub plugin_latency: f64,
    hardware: Hardware,
    is_on_pcie: bool,
}

impl Plan {
    pub(super) fn new(
        cluster: &Cluster,
        layout: &Layout,
        hardware: Hardware,
        most_running: Option<u32>,
    ) -> Self {
        let generation = match hardware.family {
            Family::Pascal | Family::Volta | Family::Turing => &VOLTA,
            Family::Ampere | Family::Ada | Family::Cdna2 => &AMPERE,
            Family::Hopper | Family::Cdna3 | Family::Cdna4 => &HOPPER,
            Family::Blackwell => &BLACKWELL,
        };
        let reach = layout.domains.min(3) as usize - 1;
        let has_links = layout.gpus_per_domain > 1;
        let link = match (has_links, layout.wiring) {
            (false, _) => f64::INFINITY,
            (true, Wiring::Pcie) => PCIE_SHARE * rate(layout.link) / cluster.node.slow_link,
            (true, _) => NVLINK_SHARE * rate(layout.link) / cluster.node.slow_link,
        };
        let (mut channels, mut ring) = (link / generation.channel[0], link);
        let fed = rate(layout.wired_exit.min(cluster.slots_exit(layout)));
        let exit = NIC_SHARE * fed;
        if let Some(network) = cluster.network.as_ref().filter(|_| reach > 0) {
            let rails = (layout.wired_exit / network.nic_rate).min(layout.gpus_per_domain.into());
            channels = channels.min(rails.max(fed / generation.channel[1]));
            // A ring leaves by each GPU in turn, which spares that GPU's links.
            ring = (link / others(layout.gpus_per_domain.max(2).into()))
                .min(exit)
                .min(MOST_PLANNED * NIC_SHARE * generation.channel[1]);
        }
        let planned = channels.clamp(1.0, MOST_PLANNED);
        let channels =
            most_running.map_or(planned, |most| planned.min(f64::from(most) / RUN_PER_PLANNED));
        Self {
            generation,
            reach,
            channels,
            ring: ring * channels / planned,
            tree: if reach == 1 { link.min(2.0 * ring) } else { ring } * channels / planned,
            link,
            exit,
            ll: if reach == 0 { generation.ll } else { NETWORK_LL[reach - 1] },
            plugin_latency: if hardware.transport == Some(Transport::Efa) {
                EFA_LATENCY
            } else {
                0.0
            },
            hardware,
            is_on_pcie: has_links && layout.wiring == Wiring::Pcie,
        }
    }

    pub(super) fn running_channels(&self) -> f64 {
        self.channels * RUN_PER_PLANNED
    }

    /// Whether NCCL and its plugin would enable `protocol` unasked.
    pub(super) fn enables(&self, protocol: Protocol) -> bool {
        match (protocol, self.hardware.transport) {
            (Protocol::Simple, _) => true,
            // EFA writes in order only on the instances that have Hopper or later.
            (_, Some(Transport::Efa)) if self.hardware.family < Family::Hopper => false,
            (Protocol::Ll, transport) => transport != Some(Transport::Tcpx),
            // LL128 needs a NIC beside the GPU, and Slingshot's hang off the CPU.
            (Protocol::Ll128, Some(Transport::Slingshot | Transport::Tcp)) => false,
            (Protocol::Ll128, _) => !self.is_on_pcie,
        }
    }

    /// The hop inside a node, from the triples for NVLink and for PCIe.
    pub(super) fn hop(&self, protocol: Protocol, [nvlink, pcie]: [[f64; 3]; 2]) -> f64 {
        protocol.pick(if self.is_on_pcie { pcie } else { nvlink })
    }

    pub(super) fn network_hop(&self, protocol: Protocol, hops: [f64; 3]) -> f64 {
        protocol.pick(hops) + self.plugin_latency * protocol.pick([1.0, 1.0, 2.0])
    }
}

fn rate(bandwidth: Bandwidth) -> f64 {
    bandwidth.as_gigabytes_per_second()
}
