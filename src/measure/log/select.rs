//! Choosing runs by number, range, name or collective.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::str::FromStr;

use super::{Logs, ReadOptions};
use crate::text::counted;
use crate::{Error, Result};

/// One item of `--run`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Selector {
    /// From the first to the last, inclusive.
    Numbers(usize, usize),
    /// A run's name or its file's, with or without folders. `*` stands for any text.
    Name(String),
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (first, last) = text.split_once('-').or(text.split_once("..")).unwrap_or((text, text));
        let last = if last.is_empty() { Ok(usize::MAX) } else { last.parse() };
        match (first.parse(), last) {
            (Ok(first), Ok(last)) if (1..=last).contains(&first) => Ok(Self::Numbers(first, last)),
            (Err(_), _) | (_, Err(_)) if !text.is_empty() => Ok(Self::Name(text.into())),
            _ => Err(Error::new(
                format!("`{text}` selects no run"),
                "give a number from 1, a range such as 2-5, or a name such as '*node07*'",
            )),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbers(first, last) if first == last => write!(f, "{first}"),
            Self::Numbers(first, usize::MAX) => write!(f, "{first}-"),
            Self::Numbers(first, last) => write!(f, "{first}-{last}"),
            Self::Name(pattern) => f.write_str(pattern),
        }
    }
}

impl Selector {
    fn matches(&self, number: Option<usize>, name: &str, file: &str) -> bool {
        match self {
            Self::Numbers(first, last) => number.is_some_and(|n| (*first..=*last).contains(&n)),
            Self::Name(pattern) => [name, file].iter().any(|path| {
                let tails = path.match_indices(['/', '\\']).map(|(at, _)| &path[at + 1..]);
                tails.chain([*path]).any(|tail| matches_wildcards(pattern, tail))
            }),
        }
    }
}

fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let rest = parts.try_fold(rest, |rest, part| rest.split_once(part).map(|(_, after)| after));
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// Keeps the chosen `runs`, which are not from logs and are numbered as they stand.
pub(crate) fn select_named<T>(
    runs: &mut Vec<T>,
    name: impl Fn(&T) -> &str,
    selectors: &[Selector],
) -> Result<()> {
    let mut is_chosen = vec![selectors.is_empty(); runs.len()];
    for selector in selectors {
        let matches = |&at: &usize| selector.matches(Some(at + 1), name(&runs[at]), "");
        let places: Vec<usize> = (0..runs.len()).filter(matches).collect();
        if places.is_empty() {
            return Err(Error::unknown("run", &selector.to_string(), runs.iter().map(&name)));
        }
        places.into_iter().for_each(|at| is_chosen[at] = true);
    }
    let mut is_chosen = is_chosen.into_iter();
    runs.retain(|_| is_chosen.next() == Some(true));
    Ok(())
}

/// Keeps what `options` selects, with its notices. A choice that matches nothing is an error.
pub(super) fn apply(mut logs: Logs, options: &ReadOptions) -> Result<Logs> {
    for selector in &options.runs {
        if !logs.runs.iter().any(|run| selector.matches(Some(run.number), &run.name, &run.file))
            && !logs.bare.iter().any(|it| selector.matches(Some(it.number), &it.name, &it.file))
            && !logs.attempts.iter().any(|it| selector.matches(None, &it.name, &it.file))
        {
            return Err(Error::new(
                format!(
                    "--run {selector} matches none of the {}",
                    counted(logs.runs.len() + logs.bare.len(), "run")
                ),
                "`collcost inspect` lists their numbers and names; `*` stands for any text",
            ));
        }
    }
    let is_chosen = |number, name: &str, file: &str| {
        options.runs.is_empty() || options.runs.iter().any(|it| it.matches(number, name, file))
    };
    logs.runs.retain(|run| is_chosen(Some(run.number), &run.name, &run.file));
    logs.bare.retain(|table| is_chosen(Some(table.number), &table.name, &table.file));
    logs.attempts.retain(|attempt| is_chosen(None, &attempt.name, &attempt.file));
    if let Some(wanted) = options.collective {
        let found: BTreeSet<&str> = logs.runs.iter().map(|run| run.collective.name()).collect();
        logs.runs.retain(|run| run.collective == wanted);
        logs.bare.retain(|table| table.collective == Some(wanted));
        logs.attempts.retain(|attempt| attempt.collective.is_none_or(|it| it == wanted));
        if !logs.has_tables() && logs.attempts.is_empty() {
            let fix = match Vec::from_iter(found).join(", ") {
                found if found.is_empty() => "leave --collective out to see what fits".into(),
                found => format!("give --collective one of {found}"),
            };
            return Err(Error::new(format!("no run is of the collective {wanted}"), fix));
        }
    }
    let kept: HashSet<&String> = logs
        .runs
        .iter()
        .map(|run| &run.name)
        .chain(logs.bare.iter().map(|it| &it.name))
        .chain(logs.attempts.iter().map(|it| &it.name))
        .collect();
    logs.notices.retain(|notice| notice.run.as_ref().is_none_or(|name| kept.contains(name)));
    Ok(logs)
}
