//! The user's own prices, and what a design's network comes to at them.

use serde::Serialize;

use crate::collective::named_enum;
use crate::plan::fabric::Design;
use crate::text::split_assignment;
use crate::topology::Cluster;
use crate::{Bandwidth, Error, Result};

const HIGHEST_PRICE: f64 = 1e15;

named_enum! {
    pub(crate) enum Part as "part" {
        Nic = "nic" | "nics",
        Switch = "switch" | "switches",
        Cable = "cable" | "cables",
        Node = "node" | "nodes",
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Price {
    part: Part,
    /// The port rate that it holds for, or any.
    rate: Option<Bandwidth>,
    each: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Prices(Vec<Price>);

/// What a design is made of, and its price.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Bill {
    pub nics: u64,
    pub switches: u64,
    pub cables: u64,
    pub price: f64,
}

impl Prices {
    /// Reads items such as `nic=1500` and `nic@800Gb/s=2500`. There are no prices without any.
    pub(super) fn parse(items: &[String]) -> Result<Option<Self>> {
        let mut prices: Vec<Price> = Vec::new();
        for item in items {
            let price = parse_price(item)?;
            if prices.iter().any(|other| (other.part, other.rate) == (price.part, price.rate)) {
                return Err(Error::new(format!("`{item}` prices a part twice"), "keep one price"));
            }
            prices.push(price);
        }
        Ok((!prices.is_empty()).then_some(Self(prices)))
    }

    pub(super) fn has(&self, part: Part) -> bool {
        self.0.iter().any(|price| price.part == part)
    }

    pub(super) fn depend_on_rate(&self) -> bool {
        self.0.iter().any(|price| price.rate.is_some())
    }

    /// A job inside one domain needs no network, and pays for none.
    pub(super) fn bill(&self, cluster: &Cluster) -> Result<Bill> {
        let design = cluster.crossed_network().map(|_| Design::of_cluster(cluster)).transpose()?;
        let rate = design.as_ref().map(|design| design.port_gb_s);
        let (nics, switches, cables) =
            design.map_or((0, 0, 0), |design| (design.endpoints, design.switches, design.cables));
        let counts = [
            (Part::Nic, nics),
            (Part::Switch, switches),
            (Part::Cable, cables),
            (Part::Node, cluster.nodes.into()),
        ];
        let bought = counts.into_iter().filter(|&(part, count)| count > 0 && self.has(part));
        let mut price = 0.0;
        for (part, count) in bought {
            price += self.each(part, rate)? * count as f64;
        }
        Ok(Bill { nics, switches, cables, price })
    }

    fn each(&self, part: Part, rate: Option<Bandwidth>) -> Result<f64> {
        let at = |rate| self.0.iter().find(|price| price.part == part && price.rate == rate);
        at(rate).or(at(None)).map(|price| price.each).ok_or_else(|| {
            let rate = rate.unwrap_or_default().as_gigabits_per_second();
            Error::new(
                format!("a {part} has no price at {rate} Gb/s"),
                format!("add --price {part}@{rate}Gb/s=PRICE"),
            )
        })
    }
}

fn parse_price(item: &str) -> Result<Price> {
    let refuse = || {
        let fix = "write nic=1500 or nic@800Gb/s=2500, with no currency sign or separators";
        Error::new(format!("`{item}` is not a price"), fix)
    };
    let (name, each) = split_assignment(item, "nic=1500")?;
    let (part, rate) = name.split_once('@').map_or((name, None), |(part, rate)| (part, Some(rate)));
    let each = each.parse().ok().filter(|each| (0.0..=HIGHEST_PRICE).contains(each));
    let (part, rate) = (part.parse()?, rate.map(str::parse).transpose()?);
    Ok(Price { part, rate, each: each.ok_or_else(refuse)? })
}
