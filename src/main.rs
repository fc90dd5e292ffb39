fn main() -> anyhow::Result<std::process::ExitCode> {
    teardown::main()
}
