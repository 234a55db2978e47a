//! One collective on one cluster, reduced to what the formulas need.

use super::hardware::Hardware;
use super::tuner::Plan;
use crate::topology::{Cluster, Launch, Layout, Level, Pattern, Wiring};
use crate::{Bandwidth, Collective, Forced};

/// The GPUs in most nodes, and so in most measurements.
pub(super) const USUAL_DOMAIN: f64 = 8.0;

#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub collective: Collective,
    pub forced: Forced,
    pub hardware: Hardware,
    pub layout: Layout,
    pub(super) plan: Plan,
    /// GPUs that one process launches on.
    pub(super) launches: f64,
    pub(super) nvls: bool,
    pub(super) sharp: bool,
    pub(super) pcie: Option<Pcie>,
    /// Doublings of the domain past eight GPUs, and of the domains past two.
    pub(super) width: f64,
    pub(super) breadth: f64,
    uplinks: [Option<Uplinks>; 4],
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Pcie {
    pub p2p: bool,
    pub crosses_sockets: bool,
    /// The job's GPUs behind one switch's link to the CPU.
    pub per_switch: f64,
}

/// The tier of uplinks that is tightest for one pattern.
#[derive(Debug, Clone, Copy)]
pub(super) struct Uplinks {
    pub level: Level,
    /// The rate at which a domain can send before they are full.
    pub exit: Bandwidth,
    pub spread: f64,
}

impl Job {
    pub(crate) fn new(
        cluster: &Cluster,
        layout: Layout,
        collective: Collective,
        forced: Forced,
    ) -> Self {
        let layout = cluster.within_pcie_slots(layout);
        let (node, hardware) = (&cluster.node, Hardware::of(cluster, &layout));
        let sharp = layout.domains > 1 && cluster.network.as_ref().is_some_and(|it| it.sharp);
        let may_be_pat = !collective.is_point_to_point() && layout.gpus_per_domain == 1;
        let is_used = |pattern| match pattern {
            Pattern::Neighbour => collective != Collective::AllToAll,
            Pattern::Tree => collective == Collective::AllReduce,
            Pattern::AllToAll => collective == Collective::AllToAll || may_be_pat,
            Pattern::InSwitch => sharp,
        };
        let patterns = [Pattern::Neighbour, Pattern::Tree, Pattern::AllToAll, Pattern::InSwitch];
        Self {
            collective,
            forced,
            hardware,
            plan: Plan::new(cluster, &layout, hardware, forced.channels),
            launches: match cluster.software.launch {
                Launch::SingleProcess => cluster.gpus_per_node.into(),
                Launch::PerGpu => 1.0,
            },
            nvls: cluster.software.nvls && layout.gpus_per_domain > 1,
            sharp,
            pcie: (layout.wiring == Wiring::Pcie && layout.gpus_per_domain > 1).then(|| Pcie {
                p2p: node.p2p,
                crosses_sockets: cluster.gpus_per_node > node.gpus.div_ceil(node.sockets),
                per_switch: node.gpus_per_pcie_switch.min(cluster.gpus_per_node).into(),
            }),
            width: (f64::from(layout.gpus_per_domain) / USUAL_DOMAIN).max(1.0).log2(),
            breadth: (f64::from(layout.domains) / 2.0).max(1.0).log2(),
            uplinks: patterns.map(|it| is_used(it).then(|| tightest(&layout, it)).flatten()),
            layout,
        }
    }

    /// The ranks, those in one domain, and the domains.
    pub(super) fn counts(&self) -> (f64, f64, f64) {
        self.layout.counts()
    }

    pub(crate) fn crosses_network(&self) -> bool {
        self.layout.domains > 1
    }

    /// Whether it is an AllReduce, and whether it crosses the network: intervals differ by these.
    pub(crate) fn class(&self) -> (bool, bool) {
        (self.collective == Collective::AllReduce, self.crosses_network())
    }

    pub(super) fn uplinks(&self, pattern: Pattern) -> Option<Uplinks> {
        self.uplinks[pattern as usize]
    }

    /// The rate of a domain's narrowest way out: its NICs, or the uplinks that any algorithm needs.
    pub(super) fn narrowest_exit(&self) -> Bandwidth {
        self.uplinks.iter().flatten().map(|it| it.exit).fold(self.layout.exit, Bandwidth::min)
    }

    /// The job one standard deviation unluckier in its hashing, if it hashes at all.
    pub(super) fn unlucky(&self) -> Option<Self> {
        let slowed = |it: Uplinks| Uplinks { exit: it.exit / it.spread.exp(), ..it };
        let is_hashed = self.uplinks.iter().flatten().any(|it| it.spread > 0.0);
        is_hashed.then(|| Self { uplinks: self.uplinks.map(|it| it.map(slowed)), ..self.clone() })
    }
}

fn tightest(layout: &Layout, pattern: Pattern) -> Option<Uplinks> {
    let crossing = layout.tightest_crossing(pattern)?;
    Some(Uplinks { level: crossing.level, exit: crossing.exit(), spread: crossing.spread })
}
