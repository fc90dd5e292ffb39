//! The test bed, and stacks that run the binary under test. The tests on real nodes use this too.

pub use testbed::*;

/// The binary under test. `Invocation::of(BINARY)` runs it as a command line.
pub const BINARY: &str = env!("CARGO_BIN_EXE_terraform-provider-teardown");

/// An empty stack whose providers point at `cluster`.
pub fn stack(cli: Cli, cluster: &Cluster) -> Result<Stack> {
    Stack::new(cli, BINARY)?.on(cluster)
}

/// Makes the tests `name::tofu` and `name::terraform` from each `fn name(cli: Cli) -> Result<()>`.
macro_rules! on_both_clis {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn tofu() -> testbed::Result<()> {
                super::$name(testbed::Cli::Tofu)
            }

            #[test]
            fn terraform() -> testbed::Result<()> {
                super::$name(testbed::Cli::Terraform)
            }
        }
    )+};
}

/// For what does not depend on the CLI: makes `first::tofu`, `second::terraform`, and so on in turn.
#[allow(unused_macros)]
macro_rules! on_alternate_clis {
    (@one $name:ident, $test:ident, $cli:ident) => {
        mod $name {
            #[test]
            fn $test() -> testbed::Result<()> {
                super::$name(testbed::Cli::$cli)
            }
        }
    };
    ($first:ident $(, $second:ident $(, $rest:ident)*)? $(,)?) => {
        on_alternate_clis!(@one $first, tofu, Tofu);
        $(
            on_alternate_clis!(@one $second, terraform, Terraform);
            on_alternate_clis!($($rest),*);
        )?
    };
    () => {};
}
