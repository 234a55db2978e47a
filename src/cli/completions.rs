//! `collcost completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome, output};
use crate::Result;

/// Print a script that completes commands and flags in your shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  collcost completions bash > ~/.local/share/bash-completion/completions/collcost
  collcost completions zsh > ~/.zfunc/_collcost
  collcost completions fish > ~/.config/fish/completions/collcost.fish")]
pub(super) struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    // Written straight to standard output, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "collcost", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Fine)
}
