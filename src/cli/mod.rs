//! The command line: one small file per command, which parses, calls the library and prints.

mod accuracy;
mod calibrate;
mod catalog;
mod cluster_args;
mod completions;
mod diagnose;
mod fabric;
mod fit_defaults;
mod inspect;
mod log_args;
mod model_args;
mod output;
mod predict;
mod source_args;
mod step;
mod sweep;
mod validate;

use std::ffi::OsString;
use std::sync::OnceLock;

use clap::{Parser, Subcommand};

use crate::Result;

/// Predict how long GPU collectives take, calibrate to nccl-tests logs, and gate the error in CI
#[derive(Debug, Parser)]
#[command(name = "collcost", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Each command's help is the doc comment on its `Args`.
#[derive(Debug, Subcommand)]
enum Command {
    Predict(predict::Args),
    Calibrate(calibrate::Args),
    Validate(validate::Args),
    Diagnose(diagnose::Args),
    Inspect(inspect::Args),
    Catalog(catalog::Args),
    Fabric(fabric::Args),
    Sweep(sweep::Args),
    Step(step::Args),
    Accuracy(accuracy::Args),
    FitDefaults(fit_defaults::Args),
    Completions(completions::Args),
}

/// How a command that was given good input ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fine,
    CheckFailed,
}

/// What followed the program's name. Under Python, the process's own arguments are others.
static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// Runs the command line, once in a process. Returns the exit status: 0 fine, 1 a check failed,
/// 2 bad input or usage.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let arguments = ARGUMENTS.get_or_init(|| arguments).iter().cloned();
    let cli = Cli::parse_from(std::iter::once("collcost".into()).chain(arguments));
    match dispatch(cli.command) {
        Ok(Outcome::Fine) => 0,
        Ok(Outcome::CheckFailed) => 1,
        Err(error) => {
            output::fail(&error);
            2
        }
    }
}

fn dispatch(command: Command) -> Result<Outcome> {
    match command {
        Command::Predict(args) => predict::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Diagnose(args) => diagnose::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Catalog(args) => catalog::run(args),
        Command::Fabric(args) => fabric::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Step(args) => step::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Accuracy(args) => accuracy::run(args),
        Command::FitDefaults(args) => fit_defaults::run(args),
    }
}
