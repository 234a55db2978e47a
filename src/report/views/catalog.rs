//! The hardware catalog, as a list or entry by entry.

use crate::report::{Document, Section, Table};
use crate::topology::catalog::listing::{Item, Kind, Listing};

/// A name matches at most a GPU and a preset; anything longer is a list.
const MOST_SHOWN_IN_FULL: usize = 2;

pub(crate) fn document(listing: &Listing) -> Document {
    let entries = &listing.entries;
    if entries.len() <= MOST_SHOWN_IN_FULL {
        return Document::new("Catalog", "Rates are in one direction.")
            .sections(entries.iter().map(in_full));
    }
    let conclusion = "Rates are in one direction. `collcost catalog NAME` gives an entry's \
                      sources, and what in it is unconfirmed.";
    let sections = Kind::ALL.iter().map(|&kind| {
        let table = Table::of(entries.iter().filter(|item| item.kind == kind))
            .text("Name", |item| item.name)
            .text("What it is", |item| &item.description)
            .optional(words(kind).rate, |item| item.rate_gb_s)
            .text("Unconfirmed", |item| match (item.source, item.unconfirmed) {
                (_, None) => "",
                (Some(_), Some(_)) => "in part",
                (None, Some(_)) => "all",
            });
        Section::new(words(kind).heading).table(table)
    });
    Document::new("Catalog", conclusion).sections(sections)
}

fn in_full(item: &Item) -> Section {
    let words = words(item.kind);
    Section::new(item.name)
        .fact("Listed under", words.heading)
        .fact("What it is", &item.description)
        .facts(item.rate_gb_s.map(|rate| (words.rate, rate)))
        .facts((!item.aliases.is_empty()).then(|| ("Also called", item.aliases.join(", "))))
        .facts(item.source.map(|source| ("Source", source)))
        .facts(item.unconfirmed.map(|doubt| ("Unconfirmed", doubt)))
}

struct Words {
    heading: &'static str,
    rate: &'static str,
}

fn words(kind: Kind) -> Words {
    let (heading, rate) = match kind {
        Kind::Preset => ("Node presets (`--node`, `node.preset`)", "NICs per node"),
        Kind::Gpu => ("GPUs (`node.gpu`)", "Per GPU"),
        Kind::Link => ("Links (`node.interconnect`)", "Per link"),
        Kind::Nic => ("NICs (`node.nic`)", "Per port"),
        Kind::Switch => ("Switches (`network.switch`)", "Per port"),
        Kind::Read => ("Remote reads (`collcost fabric --wire-delay`)", "Rate"),
    };
    Words { heading, rate }
}
