use std::process::ExitCode;

fn main() -> ExitCode {
    etymon_cli::main(std::env::args_os()).into()
}
