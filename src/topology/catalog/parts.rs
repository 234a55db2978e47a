//! Catalog entries with the names in them looked up, so that using one needs no search.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::entries::Count;
use super::{Catalog, GpuEntry};
use crate::collective::folded;
use crate::topology::{Gpu, Transport, Wiring};
use crate::{Bandwidth, Error, Result, Time};

const USUAL_GPUS: u32 = 8;
const USUAL_PCIE: &str = "pcie5";

/// A GPU, and how it is usually wired.
#[derive(Debug, Clone)]
pub(crate) struct GpuModel {
    pub gpu: Cow<'static, Gpu>,
    /// Its links besides PCIe.
    pub link: Option<Link>,
    pub pcie_rate: Bandwidth,
    pub gpus: u32,
    pub bridged_gpus: Option<u32>,
    pub nvlink_domain: Option<u32>,
    pub p2p: bool,
    wiring: Wiring,
    mesh_gpus: u32,
}

impl GpuModel {
    pub(crate) fn usual_wiring(&self, gpus: u32) -> Wiring {
        if gpus <= self.mesh_gpus { Wiring::Mesh } else { self.wiring }
    }

    /// The size of the node on which a job used `used` GPUs, where nothing else tells it.
    pub(crate) fn likely_node(&self, used: u32) -> u32 {
        let comes_on_a_board = !matches!(self.wiring, Wiring::Pcie | Wiring::Bridged);
        if comes_on_a_board && used != self.mesh_gpus { self.gpus.max(used) } else { used }
    }
}

/// All of one GPU's links of one type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Link {
    pub wiring: Wiring,
    pub rate: Bandwidth,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Nic {
    pub transport: Transport,
    pub rate: Bandwidth,
    pub latency: Option<Time>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Switch {
    pub ports: u32,
    pub rate: Bandwidth,
}

#[derive(Debug, Clone)]
pub(crate) struct Preset {
    pub gpu: GpuModel,
    pub gpus: u32,
    pub nic: Nic,
    pub nics: u32,
    pub gpus_per_pcie_switch: Option<u32>,
}

fn number(count: Option<Count>) -> Option<u32> {
    count.map(|count| count.0)
}

fn identity(name: &str, family: &str, entry: &GpuEntry) -> Gpu {
    Gpu { name: name.into(), family: family.into(), nvls: entry.nvls, arm_host: entry.arm_host }
}

/// The built-in GPU with exactly this name.
pub(crate) fn builtin_gpu(name: &str) -> Option<&'static Gpu> {
    static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
        let entries = Catalog::builtin().gpus.iter();
        entries.map(|(name, entry)| identity(name, &entry.family, entry)).collect()
    });
    GPUS.iter().find(|gpu| gpu.name == name)
}

/// The catalog's own name for a GPU, from any of its spellings.
pub(crate) fn builtin_gpu_name(name: &str) -> Result<&'static str> {
    Ok(Catalog::builtin().find_gpu(name)?.0)
}

/// What all the links of a built-in GPU carry.
pub(crate) fn usual_link_rate(gpu: &str) -> Option<Bandwidth> {
    Some(Catalog::builtin().gpu(builtin_gpu(gpu)?.name.as_str()).ok()?.link?.rate)
}

pub(crate) fn typical_latency(transport: Transport) -> Time {
    static LATENCIES: LazyLock<Vec<(Transport, Time)>> = LazyLock::new(|| {
        let typical = Catalog::builtin().nics.values().filter(|nic| nic.typical);
        typical.filter_map(|nic| Some((nic.kind, nic.latency?))).collect()
    });
    let found = LATENCIES.iter().find(|(kind, _)| *kind == transport);
    found.expect("the catalog has a typical NIC of every kind").1
}

/// A family by its own name, or by that of one of its GPUs.
fn family(name: &str) -> Result<&'static str> {
    let builtin = Catalog::builtin();
    let mut families: Vec<&str> = builtin.gpus.values().map(|gpu| gpu.family.as_str()).collect();
    let wanted = folded(name);
    let named = families.iter().copied().find(|family| *family == wanted);
    named.or_else(|| Some(&builtin.find_gpu(name).ok()?.1.family)).ok_or_else(|| {
        families.sort_unstable();
        families.dedup();
        Error::unknown("GPU family", name, families)
    })
}

impl Catalog {
    pub(crate) fn gpu(&self, name: &str) -> Result<GpuModel> {
        let (name, entry) = self.find_gpu(name)?;
        let gpu = identity(name, family(&entry.family)?, entry);
        let link = entry.link.as_ref().map(|link| self.links_of(link, entry.links)).transpose()?;
        Ok(GpuModel {
            gpu: match builtin_gpu(name) {
                Some(builtin) if *builtin == gpu => Cow::Borrowed(builtin),
                _ => Cow::Owned(gpu),
            },
            link,
            pcie_rate: self.link(entry.pcie.as_deref().unwrap_or(USUAL_PCIE))?.rate,
            gpus: number(entry.gpus).unwrap_or(USUAL_GPUS),
            bridged_gpus: number(entry.bridged_gpus),
            nvlink_domain: number(entry.nvlink_domain),
            p2p: entry.p2p.unwrap_or(true),
            wiring: entry.wiring.or(link.map(|link| link.wiring)).unwrap_or(Wiring::Pcie),
            mesh_gpus: number(entry.mesh_gpus).unwrap_or(0),
        })
    }

    /// The GPU behind a device name in a log.
    pub(crate) fn logged_gpu(&self, device: &str) -> Option<GpuModel> {
        self.gpu(self.find_device(device)?.0).ok()
    }

    pub(crate) fn link(&self, name: &str) -> Result<Link> {
        self.links_of(name, None)
    }

    fn links_of(&self, name: &str, count: Option<Count>) -> Result<Link> {
        let (_, entry) = self.find(|catalog| &catalog.links, name)?;
        Ok(Link { wiring: entry.wiring, rate: entry.total(count) })
    }

    pub(crate) fn nic(&self, name: &str) -> Result<Nic> {
        let (_, entry) = self.find(|catalog| &catalog.nics, name)?;
        Ok(Nic { transport: entry.kind, rate: entry.rate, latency: entry.latency })
    }

    pub(crate) fn switch(&self, name: &str) -> Result<Switch> {
        let (_, entry) = self.find(|catalog| &catalog.switches, name)?;
        Ok(Switch { ports: entry.ports.0, rate: entry.rate })
    }

    pub(crate) fn preset(&self, name: &str) -> Result<Preset> {
        let (_, entry) = self.find(|catalog| &catalog.presets, name).map_err(|unknown| {
            let Ok((gpu, _)) = self.find_gpu(name) else { return unknown };
            let fix =
                format!("for that GPU, give `--set node.gpu={gpu}` instead; or {}", unknown.fix());
            Error::new(unknown.cause(), fix)
        })?;
        Ok(Preset {
            gpu: self.gpu(&entry.gpu)?,
            gpus: entry.gpus.0,
            nic: self.nic(&entry.nic)?,
            nics: entry.nics.0,
            gpus_per_pcie_switch: number(entry.gpus_per_pcie_switch),
        })
    }

    /// Checks the names that entries refer to. An error comes with the table that it is in.
    pub(crate) fn check(&self) -> std::result::Result<(), ([&str; 2], Error)> {
        for name in self.gpus.keys() {
            self.gpu(name).map_err(|error| (["gpus", name.as_str()], error))?;
        }
        for name in self.presets.keys() {
            self.preset(name).map_err(|error| (["presets", name.as_str()], error))?;
        }
        Ok(())
    }
}
