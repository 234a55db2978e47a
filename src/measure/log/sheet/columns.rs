//! What a spreadsheet's titles mean.

use crate::collective::folded;
use crate::measure::log::{ReadOptions, SizeUnit, TimeUnit};
use crate::{Bandwidth, Error, Result};

const AROUND_UNITS: [char; 7] = [' ', '(', ')', '[', ']', '_', ','];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Size,
    Time,
    Algbw,
    Busbw,
    Wrong,
    Count,
    Type,
    Redop,
    Root,
    Collective,
    /// Processes, where there is also a column of GPUs per rank.
    Ranks,
    Gpus,
    GpusPerRank,
    Nodes,
    InPlace,
    /// Such as a run's name, whose values tell one run's rows from another's.
    Label,
}

#[derive(Debug, Clone)]
pub(super) struct Column {
    pub title: String,
    pub role: Option<Role>,
}

fn words(title: &str) -> Vec<String> {
    // `sizeBytes` is two words, and `KiB` is one.
    let mut spaced = String::new();
    for c in title.chars() {
        if c.is_uppercase() && spaced.chars().rev().take_while(|it| it.is_lowercase()).count() > 2 {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn role(title: &str) -> Option<Role> {
    let name = folded(title);
    let words = words(title);
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
    let is_statistic = has(&["min", "max", "std", "stdev", "stddev", "p90", "p95", "p99", "cv"]);
    let is_clock = has(&["stamp", "date", "start", "end", "cpu"]);
    let exact = match name.as_str() {
        "count" | "elements" | "countelements" => Some(Role::Count),
        "type" | "datatype" | "dtype" => Some(Role::Type),
        "redop" => Some(Role::Redop),
        "root" => Some(Role::Root),
        "collective" | "name" | "op" | "operation" | "test" | "benchmark" => Some(Role::Collective),
        "ranks" | "nranks" | "numranks" | "totalranks" | "worldsize" => Some(Role::Ranks),
        "gpus" | "ngpus" | "numgpus" | "gpucount" | "totalgpus" => Some(Role::Gpus),
        "gpusperrank" => Some(Role::GpusPerRank),
        "nodes" | "nnodes" | "numnodes" | "nodecount" => Some(Role::Nodes),
        "inplace" | "placement" => Some(Role::InPlace),
        "run" | "config" | "cluster" | "host" | "label" | "case" => Some(Role::Label),
        _ => None,
    };
    exact.or(match () {
        () if is_statistic || name.contains("factor") => None,
        () if name.contains("busbw") || name.contains("busband") => Some(Role::Busbw),
        () if ["algbw", "algobw", "algorithmb"].iter().any(|it| name.contains(it)) => {
            Some(Role::Algbw)
        }
        () if has(&["wrong", "nwrong"]) => Some(Role::Wrong),
        () if has(&["time", "latency", "duration", "elapsed", "lat"]) && !is_clock => {
            Some(Role::Time)
        }
        () if has(&["size", "sizes", "msgsize", "nbytes"])
            && !has(&["batch", "group", "elements", "bits"]) =>
        {
            Some(Role::Size)
        }
        () if title.contains('/') => None,
        () if has(&["bytes", "message", "payload"]) => Some(Role::Size),
        () if has(&["us", "µs", "μs", "usec", "ms", "microseconds", "seconds"]) => {
            Some(Role::Time)
        }
        () => None,
    })
}

impl Column {
    pub(super) fn new(title: &str, options: &ReadOptions) -> Self {
        let role = match &options.time_column {
            Some(wanted) if folded(wanted) == folded(title) => Some(Role::Time),
            Some(_) => role(title).filter(|&role| role != Role::Time),
            None => role(title),
        };
        Self { title: title.into(), role }
    }

    pub(super) fn is_in_place(&self) -> bool {
        folded(&self.title).contains("inplace") || words(&self.title).contains(&"ip".into())
    }

    pub(super) fn time_unit(&self) -> Option<TimeUnit> {
        words(&self.title).iter().rev().find_map(|word| word.parse().ok())
    }

    pub(super) fn size_unit(&self) -> Option<SizeUnit> {
        words(&self.title).iter().rev().find_map(|word| word.parse().ok())
    }

    /// GB/s in the title's unit of bandwidth, where it has one.
    pub(super) fn rate_unit(&self) -> Option<f64> {
        self.title.replace("_s", "/s").split(AROUND_UNITS).find_map(rate_unit)
    }

    /// A unit such as `gbps`, which may be of bits or of bytes.
    pub(super) fn doubtful_rate_unit(&self) -> Option<&str> {
        let is_doubtful =
            |word: &&str| exact_rate_unit(word).is_none() && rate_unit(word).is_some();
        self.title.split(AROUND_UNITS).find(is_doubtful)
    }
}

/// A unit in lower case is taken for bytes, in which nccl-tests counts.
pub(super) fn rate_unit(unit: &str) -> Option<f64> {
    exact_rate_unit(unit).or_else(|| exact_rate_unit(&unit.replace('b', "B")))
}

fn exact_rate_unit(unit: &str) -> Option<f64> {
    let rate = (unit.len() > 2).then(|| format!("1 {unit}").parse::<Bandwidth>().ok())??;
    Some(rate.as_gigabytes_per_second())
}

pub(super) fn with_role(columns: &[Column], role: Role) -> impl Iterator<Item = usize> {
    (0..columns.len()).filter(move |&index| columns[index].role == Some(role))
}

/// The columns of `role` for the two placements. Of two with one title, the second is in place.
pub(super) fn placements(columns: &[Column], role: Role) -> Result<[Option<usize>; 2]> {
    let all: Vec<usize> = with_role(columns, role).collect();
    let (in_place, others): (Vec<usize>, Vec<usize>) =
        all.iter().partition(|&&index| columns[index].is_in_place());
    match (&others[..], &in_place[..]) {
        ([] | [_], [] | [_]) => Ok([others.first().copied(), in_place.first().copied()]),
        (&[first, second], []) if columns[first].title == columns[second].title => {
            Ok([Some(first), Some(second)])
        }
        _ if role != Role::Time => Ok([None, None]),
        _ => {
            let titles: Vec<&str> =
                all.iter().map(|&index| columns[index].title.as_str()).collect();
            Err(Error::new(
                format!("several columns hold times: {}", titles.join(", ")),
                format!("choose one, as in --time-column '{}'", titles[0]),
            ))
        }
    }
}
