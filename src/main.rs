use std::process::ExitCode;

fn main() -> ExitCode {
    brooklet::cli::run()
}
