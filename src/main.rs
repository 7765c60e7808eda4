use std::process::ExitCode;

fn main() -> ExitCode {
    tracer_guard::main()
}
