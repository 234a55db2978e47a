//! Known hardware: the entries in `models/catalog/`, and those that a cluster file adds.

mod entries;
pub(crate) mod listing;
mod parts;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use entries::{Entry, GpuEntry, LinkEntry, NicEntry, PresetEntry, ReadEntry, SwitchEntry};
pub(crate) use parts::{
    GpuModel, Link, Nic, Preset, Switch, builtin_gpu, builtin_gpu_name, typical_latency,
    usual_link_rate,
};

use super::Gpu;
use crate::collective::folded;
use crate::{Error, Result};

pub(crate) type Section<T> = BTreeMap<String, T>;

/// Hardware by name. Looking a name up falls back on the built-in catalog.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Catalog {
    pub gpus: Section<GpuEntry>,
    pub links: Section<LinkEntry>,
    pub nics: Section<NicEntry>,
    pub switches: Section<SwitchEntry>,
    pub presets: Section<PresetEntry>,
    pub reads: Section<ReadEntry>,
}

/// The tables of a cluster file that define hardware.
pub(super) const SECTIONS: [&str; 5] = ["gpus", "links", "nics", "switches", "presets"];

/// The files of `models/catalog/`, as `build.rs` joins them.
const BUILTIN: &str = include_str!(concat!(env!("OUT_DIR"), "/catalog.json"));

impl Catalog {
    pub(crate) fn builtin() -> &'static Self {
        static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
            serde_json::from_str(BUILTIN).expect("the built-in catalog is tested")
        });
        &CATALOG
    }

    fn find<T: Entry>(&self, section: fn(&Self) -> &Section<T>, name: &str) -> Result<(&str, &T)> {
        let sections = [section(self), section(Self::builtin())];
        sections.into_iter().find_map(|section| lookup(section, name)).ok_or_else(|| {
            let own = sections[0].keys().filter(|name| !sections[1].contains_key(*name));
            Error::unknown(T::WHAT, name, own.chain(sections[1].keys()).map(String::as_str))
        })
    }

    /// A GPU by its name, an alias, or a device name in which every word is understood.
    fn find_gpu(&self, name: &str) -> Result<(&str, &GpuEntry)> {
        self.find(|catalog| &catalog.gpus, name).or_else(|unknown| {
            self.match_device(name, GpuEntry::is_described_by).ok_or_else(|| {
                let Some((near, _)) = self.find_device(name) else { return unknown };
                Error::new(
                    format!("`{name}` is not a known form of {near}"),
                    format!(
                        "write `{near}`, and give what differs as keys, such as node.nvlink_domain"
                    ),
                )
            })
        })
    }

    /// A GPU by the device name that a log prints, which the user cannot mend.
    fn find_device(&self, device: &str) -> Option<(&str, &GpuEntry)> {
        let named = self.find(|catalog| &catalog.gpus, device).ok();
        named.or_else(|| self.match_device(device, |_, _| true))
    }

    /// The GPU with an entry in `devices` whose words `device` holds, if it `allows` the others.
    fn match_device(
        &self,
        device: &str,
        allows: fn(&GpuEntry, &str) -> bool,
    ) -> Option<(&str, &GpuEntry)> {
        const MAKERS: [&str; 5] = ["nvidia", "tesla", "geforce", "amd", "instinct"];
        // `80 GB` is one word.
        let device = format!("{} ", device.to_lowercase()).replace(" gb ", "gb ");
        let words: Vec<&str> = device
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty() && !MAKERS.contains(word))
            .collect();
        let fits = |gpu: &GpuEntry, pattern: &str| {
            let pattern = pattern.to_lowercase();
            let wanted: Vec<&str> = pattern.split_whitespace().collect();
            wanted.iter().all(|word| words.contains(word))
                && words.iter().all(|word| wanted.contains(word) || allows(gpu, word))
        };
        [self, Self::builtin()].into_iter().find_map(|catalog| {
            lookup(&catalog.gpus, &words.concat()).or_else(|| {
                let mut gpus = catalog.gpus.iter();
                let (name, gpu) =
                    gpus.find(|(_, gpu)| gpu.devices.iter().any(|it| fits(gpu, it)))?;
                Some((name.as_str(), gpu))
            })
        })
    }
}

/// The entry with this name or alias, whatever its case, spacing and punctuation.
fn lookup<'a, T: Entry>(section: &'a Section<T>, name: &str) -> Option<(&'a str, &'a T)> {
    let (name, entry) = section.get_key_value(name).or_else(|| {
        let wanted = folded(name);
        section.iter().find(|(name, entry)| {
            entry.aliases().iter().chain([*name]).any(|name| folded(name) == wanted)
        })
    })?;
    Some((name, entry))
}

/// The built-in GPU behind a device name in a log, such as `NVIDIA H100 80GB HBM3`.
pub(crate) fn gpu_for_device(device: &str) -> Option<&'static Gpu> {
    builtin_gpu(Catalog::builtin().find_device(device)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_names_find_their_gpu() {
        for (device, name) in [
            ("NVIDIA H100 80GB HBM3", Some("h100-sxm")),
            ("NVIDIA H100", Some("h100-sxm")),
            ("H100 SXM", Some("h100-sxm")),
            ("NVIDIA H100 PCIe", Some("h100-pcie")),
            ("NVIDIA H200 NVL", Some("h200-nvl")),
            ("NVIDIA GH200 120GB", Some("gh200")),
            ("NVIDIA A100-SXM4-40GB", Some("a100-sxm")),
            ("NVIDIA A100 80GB PCIe", Some("a100-pcie")),
            ("Tesla V100-SXM2-16GB", Some("v100-sxm")),
            ("NVIDIA GeForce RTX 4090", Some("rtx4090")),
            ("AMD Instinct MI300X", Some("mi300x")),
            ("Quadro RTX 5000", Some("rtx5000")),
            ("NVIDIA RTX 5000 Ada Generation", None),
            ("Tesla V100-PCIE-16GB", None),
            ("NVIDIA H800 PCIe", None),
            ("", None),
        ] {
            assert_eq!(gpu_for_device(device).map(|gpu| gpu.name.as_str()), name, "{device}");
        }
    }

    #[test]
    fn outside_logs_every_word_of_a_name_must_be_understood() {
        let find = |name| Catalog::builtin().find_gpu(name).ok().map(|found| found.0);
        for name in [
            "NVIDIA H100 80GB HBM3",
            "H100 SXM5 80 GB",
            "NVIDIA A100-SXM4-40GB",
            "NVIDIA A100 80GB PCIe",
            "NVIDIA GH200 144G HBM3e",
            "NVIDIA B300 SXM6 AC",
            "GB200 NVL72",
            "AMD Instinct MI300X OAM",
            "NVIDIA RTX PRO 6000 Blackwell Server Edition",
        ] {
            assert_eq!(find(name), Some(gpu_for_device(name).unwrap().name.as_str()), "{name}");
        }
        for name in ["GB200 NVL36", "B200 NVL72", "B200 PCIe", "L40S SXM", "RTX 4090 Laptop GPU"] {
            assert!(find(name).is_none() && gpu_for_device(name).is_some(), "{name}");
        }
    }

    #[test]
    fn every_entry_gives_a_source_or_admits_to_none() {
        fn check<T: Entry>(section: &Section<T>) {
            for (name, entry) in section {
                assert!(entry.source().or(entry.unconfirmed()).is_some(), "{name}");
            }
        }
        let catalog = Catalog::builtin();
        check(&catalog.gpus);
        check(&catalog.links);
        check(&catalog.nics);
        check(&catalog.switches);
        check(&catalog.presets);
        check(&catalog.reads);
        assert_eq!(catalog.check().map_err(|(_, error)| error), Ok(()));
    }
}
