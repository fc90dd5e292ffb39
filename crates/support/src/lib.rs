//! What the other crates share, and what knows nothing of Kubernetes or Terraform.

pub mod hcl;
pub mod json_size;
pub mod lock;
pub mod problem;
pub mod process;
pub mod retry;
pub mod shell;
pub mod text;
pub mod words;
pub mod yaml;

/// The settings of every property test, so that a run can be repeated.
#[cfg(feature = "testing")]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
