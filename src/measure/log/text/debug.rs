//! NCCL's debug lines. A log can hold millions, so nothing here allocates for a repeat.

use memchr::memrchr_iter;

use super::header::{leading_number, number_after, places};
use crate::measure::log::evidence::keep;
use crate::measure::log::limits::{FACTS, clipped};
use crate::measure::log::{Benchmark, Channels, Choice, Connection, DebugWarning, Evidence};
use crate::measure::log::{Fallback, Nic, Route};
use crate::{Algorithm, Protocol};

/// By NCCL's own numbers.
const ALGORITHMS: &[Algorithm] = &[
    Algorithm::Tree,
    Algorithm::Ring,
    Algorithm::CollNetDirect,
    Algorithm::CollNetChain,
    Algorithm::Nvls,
    Algorithm::NvlsTree,
    Algorithm::Pat,
];
const PROTOCOLS: &[Protocol] = &[Protocol::Ll, Protocol::Ll128, Protocol::Simple];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Info,
    Warning,
    Trace,
}

/// `HOST:PID:TID [DEV] NCCL INFO text`, wherever it starts in a line.
#[derive(Debug)]
pub(super) struct Message<'a> {
    /// The line up to the end of the host name, or up to `NCCL` where a wrap has broken that.
    pub head: &'a str,
    pid: &'a str,
    pub level: Level,
    text: &'a str,
}

impl<'a> Message<'a> {
    pub(super) fn find(line: &'a str) -> Option<Self> {
        const MARKER: &str = "NCCL ";
        places(line, MARKER).find_map(|at| {
            let (before, rest) = (&line[..at], &line[at + MARKER.len()..]);
            let marked = |word, level| Some((rest.strip_prefix(word)?, level));
            let (text, level) = marked("INFO", Level::Info)
                .or_else(|| marked("WARN", Level::Warning))
                .or_else(|| marked("TRACE", Level::Trace))
                .or_else(|| marked("CALL", Level::Trace))?;
            let (head, pid) = origin(before).unwrap_or((before, ""));
            Some(Self { head, pid, level, text: text.trim_ascii() })
        })
    }

    pub(super) fn pid(&self) -> Option<u32> {
        self.pid.parse().ok()
    }

    pub(super) fn record(
        &self,
        host: &str,
        line: usize,
        recent: &mut Recent,
        evidence: &mut Evidence,
    ) {
        match self.level {
            Level::Info => {
                evidence.info_lines += 1;
                evidence.first_host.get_or_insert_with(|| host.into());
                inform(self.text, host, recent, evidence);
            }
            Level::Warning => {
                fallback(self.text, host, evidence);
                warn(clipped(self.text), host, line, evidence);
            }
            Level::Trace => {}
        }
    }
}

/// The last few facts, each with its host. Every channel or call repeats them, and a repeat need
/// not be parsed.
#[derive(Debug, Default)]
pub(super) struct Recent {
    facts: [(String, String); 8],
    oldest: usize,
}

impl Recent {
    fn is_new(&mut self, text: &str, host: &str) -> bool {
        if self.facts.iter().any(|known| known.0 == text && known.1 == host) {
            return false;
        }
        let (oldest_text, oldest_host) = &mut self.facts[self.oldest];
        clipped(text).clone_into(oldest_text);
        host.clone_into(oldest_host);
        self.oldest = (self.oldest + 1) % self.facts.len();
        true
    }
}

/// The text before the last `:PID:TID `, and the process id.
fn origin(before: &str) -> Option<(&str, &str)> {
    let bytes = before.as_bytes();
    let is_other = |byte: &u8| !byte.is_ascii_digit();
    memrchr_iter(b':', bytes).find_map(|colon| {
        let start = bytes[..colon].iter().rposition(is_other)?;
        let end = colon + 1 + bytes[colon + 1..].iter().position(is_other)?;
        let has_digits = start + 1 < colon && colon + 1 < end;
        (has_digits && bytes[start] == b':' && matches!(bytes[end], b' ' | b'['))
            .then(|| (&before[..start], &before[start + 1..colon]))
    })
}

fn inform(text: &str, host: &str, recent: &mut Recent, evidence: &mut Evidence) {
    let first_word = &text[..text.bytes().position(|byte| byte == b' ').unwrap_or(text.len())];
    let rest = &text[first_word.len()..];
    match first_word {
        "Channel" | "Ring" | "CollNet" => {
            let route = places(rest, "via ").next().map(|at| &rest[at + "via ".len()..]);
            if let Some(route) = route.filter(|route| recent.is_new(route, host)) {
                connect(route, host, evidence);
            }
        }
        "NCCL" | "RCCL" => {
            rest.strip_prefix(" version").into_iter().for_each(|it| evidence.add_version(it));
        }
        "comm" | "ncclCommInitRank" | "ncclCommInitRankConfig" | "ncclCommInitAll" => {
            communicator(rest, evidence);
        }
        "Using" => {
            rest.strip_prefix(" network ")
                .into_iter()
                .for_each(|it| keep(&mut evidence.networks, it));
        }
        "NVLS" if rest.starts_with(" multicast support is") => {
            let available = !rest.contains("not available");
            evidence.nvls_available = Some(available && evidence.nvls_available != Some(false));
        }
        "NET/IB" if rest.starts_with(" : Using") => list_nics(rest, host, evidence),
        "NET/IB" | "Could" | "GPU" | "P2P" => fallback(text, host, evidence),
        _ if first_word.get(1..).is_some_and(|name| name.starts_with("CCL_")) => {
            let value =
                rest.strip_prefix(" set by environment to").or(rest.strip_prefix(" set to"));
            if let Some(value) = value {
                evidence.variables.add(first_word, value.trim_end_matches('.'));
            }
        }
        _ if rest.starts_with(" coll channels") => count_channels(text, evidence),
        _ if rest.starts_with(" Bytes -> Algo") => {
            if recent.is_new(text, "") {
                choose(None, text, evidence);
            }
        }
        _ => {
            if let Some(operation) = first_word.strip_suffix(':').and_then(operation) {
                evidence.operations.insert(operation);
                let rest = rest.trim_ascii_start();
                if rest.as_bytes().first().is_some_and(u8::is_ascii_digit)
                    && recent.is_new(text, "")
                {
                    choose(Some(operation), rest, evidence);
                }
            }
        }
    }
}

fn operation(name: &str) -> Option<Benchmark> {
    Some(match name {
        "AllReduce" => Benchmark::AllReduce,
        "AllGather" => Benchmark::AllGather,
        "ReduceScatter" => Benchmark::ReduceScatter,
        "Broadcast" => Benchmark::Broadcast,
        "Reduce" => Benchmark::Reduce,
        "AlltoAll" | "AllToAll" => Benchmark::AllToAll,
        "Gather" => Benchmark::Gather,
        "Scatter" => Benchmark::Scatter,
        _ => return None,
    })
}

fn communicator(text: &str, evidence: &mut Evidence) {
    if evidence.nodes.is_some() {
        return;
    }
    let ranks = number_after(text, " nRanks ").or_else(|| number_after(text, " nranks "));
    evidence.ranks = evidence.ranks.or(ranks);
    // With NVLink between hosts, NCCL counts a whole domain as one node.
    if ranks == evidence.ranks && !text.contains("MNNVL 1") {
        evidence.nodes = number_after(text, " nNodes ");
    }
}

fn count_channels(text: &str, evidence: &mut Evidence) {
    let count = |kind: &str| text.split(',').find(|it| it.ends_with(kind)).and_then(leading_number);
    if let Some(collective) = leading_number(text).filter(|_| evidence.channels.len() < FACTS) {
        let (nvls, p2p) = (count("nvls channels"), count("p2p channels"));
        evidence.channels.insert(Channels { collective, nvls, p2p });
    }
}

/// Reads `NET/IB/3/GDRDMA` and its kin.
fn connect(text: &str, host: &str, evidence: &mut Evidence) {
    let mut parts = text.split(['/']);
    let route = match parts.next() {
        Some("P2P") => Route::P2p,
        Some("NET") => Route::Network,
        Some("COLLNET") => Route::CollNet,
        Some(other) if other == "SHM" || other.starts_with("direct shared") => Route::SharedMemory,
        _ => return,
    };
    // RCCL appends the communicator's address.
    let detail = parts.next().filter(|_| route != Route::SharedMemory).unwrap_or("");
    let comm = detail.contains(" comm ").then(|| detail.find(" comm ")).flatten();
    let detail = clipped(&detail[..comm.unwrap_or(detail.len())]);
    let nic = parts.next().filter(|_| route != Route::P2p).and_then(leading_number);
    let gpu_direct = parts.any(|part| part.starts_with("GDRDMA"));
    let known = &mut evidence.connections;
    let same =
        |it: &Connection| (it.route, it.gpu_direct) == (route, gpu_direct) && it.detail == detail;
    let place = known.iter().position(same).unwrap_or(known.len());
    if place == known.len() && place < FACTS {
        let (hosts, nics) = Default::default();
        known.push(Connection { route, detail: detail.into(), gpu_direct, hosts, nics });
    }
    if let Some(connection) = known.get_mut(place) {
        keep(&mut connection.hosts, host);
        connection.nics.extend(nic.filter(|&nic: &u32| (nic as usize) < FACTS));
    }
}

/// Reads `: Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB …`.
fn list_nics(text: &str, host: &str, evidence: &mut Evidence) {
    const MOST_NICS: usize = 64;
    if evidence.nics.len() >= FACTS || evidence.nics.contains_key(host) {
        return;
    }
    let nics = text.split(' ').take_while(|&word| word != "OOB").filter_map(|word| {
        let mut parts = clipped(word.split_once(']')?.1).trim_end_matches(';').split('/');
        Some(Nic { name: parts.next()?.into(), link_layer: parts.next()?.into() })
    });
    evidence.nics.insert(host.into(), nics.take(MOST_NICS).collect());
}

/// Reads `1024 Bytes -> Algo 1 proto 2 time 31.5`, or the later `… Algo RING proto LL channel…`.
fn choose(collective: Option<Benchmark>, text: &str, evidence: &mut Evidence) {
    const MOST_CHOICES: usize = 4 * FACTS;
    let Some(size) = leading_number::<u64>(text) else { return };
    let mut words = text.split_ascii_whitespace().skip(3);
    let (Some("Algo"), Some(algorithm), Some(protocol)) =
        (words.next(), words.next(), words.nth(1))
    else {
        return;
    };
    let is_shard =
        collective.is_some_and(Benchmark::is_sharded) && algorithm.parse::<u8>().is_err();
    let span = words.next().and_then(|word| word.strip_prefix("channel{Lo..Hi}={"));
    let channels = span.and_then(|span| {
        let last: u32 = leading_number(span.rsplit(['.']).next()?)?;
        last.checked_sub(leading_number(span)?)?.checked_add(1)
    });
    let shards = evidence.ranks.filter(|_| is_shard);
    if evidence.choices.len() < MOST_CHOICES {
        evidence.choices.insert(Choice {
            collective,
            size_bytes: size.saturating_mul(shards.unwrap_or(1).into()),
            per_rank: is_shard && shards.is_none(),
            algorithm: by_number_or_name(algorithm, ALGORITHMS, Algorithm::name),
            protocol: by_number_or_name(protocol, PROTOCOLS, Protocol::name),
            channels,
        });
    }
}

fn by_number_or_name<T: Copy>(word: &str, all: &[T], name: fn(T) -> &'static str) -> Option<T> {
    let letters = || word.bytes().map(|it| if it == b'_' { b'-' } else { it.to_ascii_lowercase() });
    match word.parse::<usize>() {
        Ok(number) => all.get(number).copied(),
        Err(_) => all.iter().copied().find(|&item| name(item).bytes().eq(letters())),
    }
}

fn fallback(text: &str, host: &str, evidence: &mut Evidence) {
    if let Some(fallback) = Fallback::ALL.iter().find(|it| text.contains(it.words())) {
        evidence.fallbacks.entry(*fallback).or_insert_with(|| host.into());
    }
}

fn warn(message: &str, host: &str, line: usize, evidence: &mut Evidence) {
    const MOST_WARNINGS: usize = 64;
    let warnings = &mut evidence.warnings;
    if let Some(known) = warnings.iter_mut().find(|it| it.message == message && it.host == host) {
        known.count += 1;
    } else if warnings.len() < MOST_WARNINGS {
        warnings.push(DebugWarning { line, host: host.into(), message: message.into(), count: 1 });
    }
}
