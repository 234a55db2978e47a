//! What echoed commands say about the job that follows them.

use std::collections::BTreeSet;

use super::header::leading_number;
use crate::measure::log::draft::Draft;
use crate::measure::log::{Benchmark, Variables};

const LAUNCHERS: &[&str] = &["mpirun", "mpiexec", "srun"];

#[derive(Debug, Default)]
pub(super) struct Commands {
    mentioned: BTreeSet<Benchmark>,
    processes: Option<u32>,
    /// For the next job only.
    variables: Variables,
    /// For every later job.
    exported: Variables,
}

impl Commands {
    /// `text` has single spaces.
    pub(super) fn note(&mut self, text: &str) {
        let is_launch = LAUNCHERS.iter().any(|launcher| text.contains(launcher));
        if !(is_launch || text.contains("_perf") || text.contains("CCL_")) {
            return;
        }
        let words: Vec<&str> =
            text.split(' ').map(|word| word.trim_matches(['`', '\'', '"'])).collect();
        let programs: BTreeSet<_> =
            words.iter().filter_map(|it| Benchmark::of_program(it)).collect();
        if programs.len() == 1 {
            self.mentioned.extend(&programs);
        }
        if is_launch {
            self.processes = processes(&words);
        }
        let assignments = words.iter().filter_map(|word| assignment(word));
        let is_comment = text.starts_with('#') && programs.is_empty();
        let verb = words.iter().position(|word| matches!(*word, "export" | "unset"));
        if is_comment || text.contains("#export") || text.contains("# export") {
            return;
        }
        if let Some(verb) = verb {
            for word in &words[verb + 1..] {
                self.exported.remove(word.split('=').next().unwrap_or(word));
            }
            assignments.for_each(|(name, value)| self.exported.add(name, value));
        } else if is_launch || !programs.is_empty() || !words.iter().any(|word| is_prose(word)) {
            assignments.for_each(|(name, value)| self.variables.add(name, value));
        }
    }

    /// Gives the job that is starting what was said since the last one.
    pub(super) fn apply_to(&mut self, draft: &mut Draft, variables: &mut Variables) {
        draft.mentioned.append(&mut self.mentioned);
        draft.processes = self.processes.take().or(draft.processes);
        variables.fill_from(&std::mem::take(&mut self.variables));
        variables.fill_from(&self.exported);
    }
}

/// "I also tried NCCL_ALGO=Tree" does not say how this job ran.
fn is_prose(word: &str) -> bool {
    word != "env"
        && word.len() > 1
        && word.trim_end_matches([',', '.']).chars().all(char::is_alphabetic)
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let value = value.trim_matches(['"', '\'', ';']);
    // A second `=` means a list that may go on to other variables.
    (!value.is_empty() && !value.contains(['$', '='])).then_some((name, value))
}

fn processes(words: &[&str]) -> Option<u32> {
    // The benchmark's own `-n` counts iterations.
    let launcher: Vec<&str> =
        words.iter().copied().take_while(|it| !it.contains("_perf")).collect();
    let spaced =
        launcher.windows(2).find(|pair| matches!(pair[0], "-np" | "--np" | "-n" | "--ntasks"));
    let joined = || launcher.iter().find_map(|word| word.strip_prefix("--ntasks="));
    leading_number(spaced.map(|pair| pair[1]).or_else(joined)?)
}
