//! A cluster with every name looked up and every default filled in.

use std::borrow::Cow;

use super::fabric::Fabric;
use crate::collective::named_enum;
use crate::{Bandwidth, Time};

/// Hardware, and the shape of the job that runs on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// Nodes that the job uses.
    pub(crate) nodes: u32,
    /// GPUs that the job uses on each node.
    pub(crate) gpus_per_node: u32,
    pub(crate) node: Node,
    /// Absent when the job stays inside one domain and the file gives no network.
    pub(crate) network: Option<Network>,
    pub(crate) software: Software,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Node {
    pub gpu: Cow<'static, Gpu>,
    /// GPUs that a node holds.
    pub gpus: u32,
    pub interconnect: Interconnect,
    /// Nodes that share one NVLink domain: 18 for NVL72, otherwise 1.
    pub nodes_per_domain: u32,
    /// Whether GPUs on PCIe reach each other without passing through host memory.
    pub p2p: bool,
    pub sockets: u32,
    /// GPUs under one PCIe switch; 1 where each hangs off the CPU.
    pub gpus_per_pcie_switch: u32,
    /// The share of their rate that the slowest GPU's links give.
    pub slow_link: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Gpu {
    pub name: String,
    /// What fitted parameters are pooled by, such as `hopper`.
    pub family: String,
    /// Whether it can reduce in an NVSwitch.
    pub nvls: bool,
    /// Whether its host CPU is an Arm (Grace) one.
    pub arm_host: bool,
}

/// How the GPUs of one domain reach each other.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Interconnect {
    pub wiring: Wiring,
    /// All of one GPU's links together.
    pub rate: Bandwidth,
    /// GPUs joined by one bridge. A larger job falls back to `pcie_rate`.
    pub bridged_gpus: u32,
    pub pcie_rate: Bandwidth,
}

named_enum! {
    pub(crate) enum Wiring as "wiring" {
        Switched = "nvswitch" | "mnnvl" | "nvlink-switch" | "switched",
        Mesh = "nvlink-mesh" | "mesh",
        Bridged = "nvlink-bridge" | "bridge" | "bridged",
        Xgmi = "xgmi" | "infinity-fabric",
        Pcie = "pcie",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Network {
    pub transport: Transport,
    /// NICs per node that carry GPU traffic.
    pub nics: u32,
    pub nic_rate: Bandwidth,
    /// One link's latency, for the classic model.
    pub link_latency: Time,
    /// Whether the switches reduce.
    pub sharp: bool,
    pub fabric: Fabric,
}

named_enum! {
    pub(crate) enum Transport as "network kind" {
        InfiniBand = "ib" | "infiniband",
        Roce = "roce" | "rocev2",
        Efa = "efa" | "aws-efa",
        Slingshot = "slingshot" | "slingshot-11" | "slingshot-10",
        Tcpx = "tcpx" | "tcpxo",
        Tcp = "tcp" | "socket" | "sockets",
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Software {
    pub launch: Launch,
    /// Whether NCCL may use NVLS. Never true on hardware without it.
    pub nvls: bool,
}

named_enum! {
    pub(crate) enum Launch as "launch mode" {
        PerGpu = "per-gpu",
        SingleProcess = "single-process",
    }
}
