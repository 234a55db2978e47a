//! Many like runs: each one's peers, and the hosts that the bad ones share.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::finding::{Finding, Kind};
use super::series::{Hosts, Series, grouped};
use crate::measure::log::Logs;

/// With fewer runs than this there is no telling which is the odd one.
pub(super) const FEWEST_RUNS: usize = 3;
/// A suspect has at least this share of bad runs.
const GUILTY_SHARE: f64 = 2.0 / 3.0;
/// The runs without it have at most this share, or the fault is the whole fleet's.
const INNOCENT_SHARE: f64 = 0.5;

/// A host that is common to the bad runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Suspect {
    pub host: String,
    pub bad_runs: usize,
    pub runs: usize,
}

/// For each group of like series, its members' places and its faster half, pooled.
/// The faster half, because one bad host among four spoils half of the pairs.
pub(super) fn peers<'a>(all: &[Series<'a>]) -> Vec<(Vec<usize>, Series<'a>)> {
    let groups = grouped(0..all.len(), |&at| (all[at].shape, all[at].manner())).into_values();
    let runs = |places: &[usize]| places.iter().map(|&at| all[at].runs.len()).sum::<usize>();
    let with_yardstick = |places: Vec<usize>| {
        let speed = |at: usize| (all[at].peak_busbw().as_gigabytes_per_second(), &all[at]);
        let mut members: Vec<_> = places.iter().copied().map(speed).collect();
        members.sort_by(|a, b| b.0.total_cmp(&a.0));
        let faster: Vec<_> = members[..members.len() / 2].iter().map(|it| it.1).collect();
        (places, Series::pooled(&faster))
    };
    groups.filter(|it| it.len() > 1 && runs(it) >= FEWEST_RUNS).map(with_yardstick).collect()
}

/// Names the suspects, worst first, and points their runs' findings at them.
pub(super) fn blame(all: &[Series], logs: &Logs, findings: &mut [Finding]) -> Vec<Suspect> {
    let mut jobs: BTreeMap<&str, Hosts> =
        all.iter().map(|it| (it.name(), it.hosts.clone())).collect();
    for attempt in &logs.attempts {
        jobs.insert(&attempt.name, attempt.hosts.iter().map(String::as_str).collect());
    }
    jobs.retain(|_, hosts| !hosts.is_empty());
    if BTreeSet::from_iter(jobs.values()).len() < FEWEST_RUNS {
        return Vec::new();
    }
    let bad = findings.iter().filter(|it| it.kind != Kind::Missing);
    let bad: Vec<_> =
        bad.filter_map(|it| jobs.get_key_value(it.run.as_str())).map(|it| *it.0).collect();
    let suspects = suspects(&jobs, &bad);
    for finding in findings {
        let Some(hosts) = jobs.get(finding.run.as_str()) else { continue };
        let shared: Vec<_> =
            suspects.iter().filter(|it| hosts.contains(it.host.as_str())).collect();
        if !shared.is_empty() {
            finding.hosts = shared.iter().map(|it| it.host.clone()).collect();
            finding.rank = None;
        } else if finding.hosts.is_empty() && hosts.len() <= 2 {
            finding.hosts = hosts.iter().map(ToString::to_string).collect();
        }
        for Suspect { host, bad_runs, runs } in shared.into_iter().filter(|it| it.runs > 1) {
            finding.evidence.push(format!("{bad_runs} of the {runs} runs on {host} are bad."));
        }
    }
    suspects
}

/// Takes the host that explains the most bad runs, then the next for those that are left.
/// `bad` is in order of importance, which breaks ties.
fn suspects(jobs: &BTreeMap<&str, Hosts>, bad: &[&str]) -> Vec<Suspect> {
    let all_bad: BTreeSet<&str> = bad.iter().copied().collect();
    let on_host = jobs.iter().flat_map(|(&job, hosts)| hosts.iter().map(move |&host| (host, job)));
    let mut candidates = Vec::new();
    for (host, runs) in grouped(on_host, |it| it.0) {
        let own: BTreeSet<_> =
            runs.iter().map(|it| it.1).filter(|it| all_bad.contains(it)).collect();
        let (others_bad, others) = (all_bad.len() - own.len(), jobs.len() - runs.len());
        let is_guilty = own.len() as f64 >= GUILTY_SHARE * runs.len() as f64
            && others > 0
            && others_bad as f64 <= INNOCENT_SHARE * others as f64;
        if is_guilty {
            let first = bad.iter().position(|job| own.contains(job));
            let suspect = Suspect { host: host.into(), bad_runs: own.len(), runs: runs.len() };
            candidates.push((first, own, suspect));
        }
    }
    candidates.sort_by_key(|(first, own, _)| (std::cmp::Reverse(own.len()), *first));
    let mut explained = BTreeSet::new();
    let mut suspects = Vec::new();
    for (_, own, suspect) in candidates {
        let partners: BTreeSet<_> = own.difference(&explained).map(|job| &jobs[job]).collect();
        // A host is singled out by a bad run of its own, or by bad runs with different partners.
        if partners.len() > 1 || partners.iter().any(|hosts| hosts.len() == 1) {
            explained.extend(own);
            suspects.push(suspect);
        }
    }
    suspects
}
