//! The built-in catalog as rows, for people to look through.

use serde::Serialize;

use super::{Catalog, Entry, GpuEntry, Section, lookup};
use crate::collective::named_enum;
use crate::topology::Wiring;
use crate::units::significant;
use crate::{Bandwidth, Error, Result};

named_enum! {
    pub(crate) enum Kind as "kind of hardware" {
        Preset = "presets" | "preset" | "nodes" | "node",
        Gpu = "gpus" | "gpu",
        Link = "links" | "link",
        Nic = "nics" | "nic",
        Switch = "switches" | "switch",
        Read = "reads" | "read",
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Listing {
    pub entries: Vec<Item>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Item {
    pub kind: Kind,
    pub name: &'static str,
    pub description: String,
    /// One way: a GPU's links together, a node's NICs together, or one link or port.
    pub rate_gb_s: Option<Bandwidth>,
    pub aliases: &'static [String],
    pub source: Option<&'static str>,
    pub unconfirmed: Option<&'static str>,
}

type Description = Result<(String, Option<Bandwidth>)>;

/// Everything, one kind of hardware, or the entries with one name.
pub(crate) fn list(wanted: Option<&str>) -> Result<Listing> {
    let mut entries = everything()?;
    let Some(wanted) = wanted else { return Ok(Listing { entries }) };
    let all_names: Vec<_> = entries.iter().map(|item| item.name).collect();
    let (kind, names) = (wanted.parse().ok(), names_matching(wanted));
    entries.retain(|item| Some(item.kind) == kind || names.contains(&Some(item.name)));
    if entries.is_empty() {
        let kinds = Kind::ALL.iter().map(|kind| kind.name());
        return Err(Error::unknown("catalog entry", wanted, kinds.chain(all_names)));
    }
    Ok(Listing { entries })
}

fn names_matching(wanted: &str) -> [Option<&'static str>; 6] {
    let catalog = Catalog::builtin();
    [
        lookup(&catalog.presets, wanted).map(|found| found.0),
        catalog.find_gpu(wanted).ok().map(|found| found.0),
        lookup(&catalog.links, wanted).map(|found| found.0),
        lookup(&catalog.nics, wanted).map(|found| found.0),
        lookup(&catalog.switches, wanted).map(|found| found.0),
        lookup(&catalog.reads, wanted).map(|found| found.0),
    ]
}

fn everything() -> Result<Vec<Item>> {
    let catalog = Catalog::builtin();
    let presets = items(Kind::Preset, &catalog.presets, |_, preset| {
        let (gpus, nics) = (preset.gpus.0, preset.nics.0);
        let rate = catalog.nic(&preset.nic)?.rate;
        let text = format!("{gpus} × {}, {nics} × {} ({})", preset.gpu, preset.nic, bits(rate));
        Ok((text, Some(rate * f64::from(nics))))
    });
    let links = items(Kind::Link, &catalog.links, |_, link| {
        let count = link.count.map(|count| format!(", usually {} per GPU", count.0));
        Ok((format!("{}{}", link.wiring, count.unwrap_or_default()), Some(link.rate)))
    });
    let nics = items(Kind::Nic, &catalog.nics, |_, nic| {
        let latency = nic.latency.map(|latency| format!(", {latency}")).unwrap_or_default();
        Ok((format!("{}, {}{latency}", nic.kind, bits(nic.rate)), Some(nic.rate)))
    });
    let switches = items(Kind::Switch, &catalog.switches, |_, switch| {
        Ok((format!("{} × {}", switch.ports.0, bits(switch.rate)), Some(switch.rate)))
    });
    let reads = items(Kind::Read, &catalog.reads, |_, read| {
        Ok((format!("{} + twice the wire's delay", read.fixed), None))
    });
    let gpus = items(Kind::Gpu, &catalog.gpus, describe_gpu);
    [presets, gpus, links, nics, switches, reads].into_iter().flatten().collect()
}

fn items<T: Entry>(
    kind: Kind,
    section: &'static Section<T>,
    describe: impl Fn(&str, &T) -> Description,
) -> Vec<Result<Item>> {
    let item = |(name, entry): (&'static String, &'static T)| {
        let (description, rate_gb_s) = describe(name, entry)?;
        let (aliases, source, unconfirmed) = (entry.aliases(), entry.source(), entry.unconfirmed());
        Ok(Item { kind, name, description, rate_gb_s, aliases, source, unconfirmed })
    };
    section.iter().map(item).collect()
}

fn describe_gpu(name: &str, entry: &GpuEntry) -> Description {
    let model = Catalog::builtin().gpu(name)?;
    let wiring = model.usual_wiring(model.gpus);
    let mut words = vec![entry.family.clone()];
    let rate = match (model.link, &entry.link) {
        (Some(link), Some(name)) if wiring != Wiring::Pcie => {
            words.push(format!("{name} ({wiring})"));
            link.rate
        }
        (bridge, _) => {
            words.extend(entry.pcie.clone());
            words.extend(bridge.map(|bridge| format!("{} with bridges", bridge.rate)));
            model.pcie_rate
        }
    };
    words.extend(model.nvlink_domain.map(|gpus| format!("domain of {gpus}")));
    words.extend((entry.nvls && wiring == Wiring::Switched).then(|| "NVLS".into()));
    words.extend((!model.p2p).then(|| "no P2P".into()));
    Ok((words.join(", "), Some(rate)))
}

fn bits(rate: Bandwidth) -> String {
    format!("{} Gb/s", significant(rate.as_gigabits_per_second(), 4))
}
