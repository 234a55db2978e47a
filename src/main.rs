//! The `collcost` command.

fn main() -> std::process::ExitCode {
    collcost::run_cli(std::env::args_os().skip(1).collect()).into()
}
