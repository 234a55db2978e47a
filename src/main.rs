//! The `collcost` command.

fn main() -> std::process::ExitCode {
    collcost::run_cli()
}
