//! The shape of a folded Clos: how its switches split their ports, and what it holds.

use super::{Fabric, Placement};
use crate::topology::Network;
use crate::topology::spec::{Checked, Fault, Key};

const USUAL_PORTS: u32 = 64;
/// Switches that are sized to fit stop growing here.
const MOST_PORTS: u32 = 1 << 16;
const MOST_TIERS: u32 = 3;

/// How one switch divides its ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Split {
    pub down: u32,
    pub up: u32,
}

impl Split {
    /// As many downlinks as `ports` allow without passing `ratio`.
    fn new(ports: u32, ratio: f64) -> Self {
        const ROUNDING: f64 = 1e-9;
        let down = (f64::from(ports) * ratio / (ratio + 1.0) + ROUNDING) as u32;
        Self { down, up: (f64::from(down) / ratio - ROUNDING).ceil() as u32 }
    }
}

/// A Clos that holds `rails` × `per_rail` endpoints, with whole leaves for each rail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Clos {
    pub tiers: u32,
    /// Ports of a switch, with the reserved ones.
    pub ports: u32,
    pub usable_ports: u32,
    pub leaf: Split,
    /// The middle tier of three.
    pub spine: Split,
    pub rails: u32,
    pub per_rail: u64,
}

impl Clos {
    pub(crate) fn endpoints(&self) -> u64 {
        u64::from(self.rails) * self.per_rail
    }

    fn leaves_per_rail(&self) -> u64 {
        self.per_rail.div_ceil(self.leaf.down.into())
    }

    pub(crate) fn leaves(&self) -> u64 {
        u64::from(self.rails) * self.leaves_per_rail()
    }

    /// Pods of three tiers. Each rail fills pods of its own, and what is left of it stays together.
    pub(crate) fn pods(&self) -> u64 {
        let (rails, per_pod) = (u64::from(self.rails), u64::from(self.spine.down));
        let (full, left) = (self.leaves_per_rail() / per_pod, self.leaves_per_rail() % per_pod);
        rails * full + per_pod.checked_div(left).map_or(0, |sharing| rails.div_ceil(sharing))
    }

    /// The most endpoints that these switches and tiers hold, on as many rails.
    pub(crate) fn capacity(&self) -> u64 {
        let [top, rails, leaf, pod] =
            [self.usable_ports, self.rails, self.leaf.down, self.spine.down].map(u64::from);
        let per_rail = match self.tiers {
            1 => top / rails,
            2 => top / rails * leaf,
            _ if top % rails == 0 => top / rails * pod * leaf,
            _ => (top / rails * pod + pod / rails.div_ceil(top % rails)) * leaf,
        };
        per_rail * rails
    }

    fn is_large_enough(&self) -> bool {
        self.endpoints() <= self.capacity()
    }
}

impl Fabric {
    /// The smallest Clos that the keys allow for `per_rail` endpoints on each of `rails`.
    pub(crate) fn clos(&self, rails: u32, per_rail: u64) -> crate::Result<Clos> {
        Ok(self.fit(rails, per_rail)?)
    }

    fn fit(&self, rails: u32, per_rail: u64) -> Checked<Clos> {
        let mut ports = self.switch_ports.unwrap_or(USUAL_PORTS);
        let fewest = match self.placement {
            _ if self.oversubscription[1] > 1.0 => MOST_TIERS,
            Placement::Scattered => 2,
            Placement::Packed => 1,
        };
        loop {
            let usable_ports = self.usable(ports)?;
            let [leaf, spine] = self.oversubscription.map(|ratio| Split::new(usable_ports, ratio));
            let with = |tiers| Clos { tiers, ports, usable_ports, leaf, spine, rails, per_rail };
            let most = self.tiers.unwrap_or(MOST_TIERS);
            let mut choices = (self.tiers.unwrap_or(fewest)..=most).map(with);
            if let Some(clos) = choices.find(Clos::is_large_enough) {
                return Ok(clos);
            }
            if self.switch_ports.is_some() || ports >= MOST_PORTS {
                return Err(too_small(&with(most)));
            }
            ports *= 2;
        }
    }

    fn usable(&self, ports: u32) -> Checked<u32> {
        let reserved = self.reserved_ports;
        ports.checked_sub(reserved).filter(|&usable| usable >= 2).ok_or_else(|| {
            let key = if reserved == 0 { Key::SwitchPorts } else { Key::ReservedPorts };
            key.fault(
                format!("{ports} ports with {reserved} reserved leave fewer than two to use"),
                "give the switch more ports, or reserve fewer",
            )
        })
    }
}

fn too_small(clos: &Clos) -> Fault {
    let Clos { tiers, ports, rails, .. } = *clos;
    let on_rails = if rails > 1 { format!(" on {rails} rails") } else { String::new() };
    let (key, remedy) = match tiers {
        MOST_TIERS => (Key::SwitchPorts, "use switches with more ports"),
        _ => (Key::Tiers, "add a tier, use switches with more ports"),
    };
    key.fault(
        format!(
            "a {tiers}-tier fabric of {ports}-port switches holds {} endpoints{on_rails}, \
             and {} are needed",
            clos.capacity(),
            clos.endpoints()
        ),
        format!("{remedy}, oversubscribe more, or use fewer nodes"),
    )
}

impl Network {
    /// The Clos that joins every NIC of `nodes` nodes.
    pub(in crate::topology) fn clos(&self, nodes: u32) -> Checked<Clos> {
        let rails = if self.fabric.rail_optimised { self.nics } else { 1 };
        self.fabric.fit(rails, u64::from(nodes) * u64::from(self.nics / rails))
    }
}
