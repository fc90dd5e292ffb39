use std::process::ExitCode;

fn main() -> ExitCode {
    teardown::cli::main(std::env::args_os()).into()
}
