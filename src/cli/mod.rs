//! The command line: one small file per command, which parses, calls the library and prints.

mod calibrate;
mod catalog;
mod cluster_args;
mod diagnose;
mod fabric;
mod inspect;
mod log_args;
mod model_args;
mod output;
mod predict;
mod step;
mod sweep;
mod validate;

use std::process::ExitCode;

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
}

/// How a command that was given good input ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fine,
    CheckFailed,
}

/// Runs the command line. Exit status: 0 fine, 1 a check failed, 2 bad input or usage.
pub fn run() -> ExitCode {
    match dispatch(Cli::parse().command) {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::CheckFailed) => ExitCode::from(1),
        Err(error) => {
            output::fail(&error);
            ExitCode::from(2)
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
    }
}
