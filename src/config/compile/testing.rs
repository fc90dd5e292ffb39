//! Plans for unit tests.

use serde_json::{Value, json};

use crate::config::arguments::WrittenStep;
use crate::config::policy::Policy;
use crate::config::step::Plan;

/// Compiles a list of steps, as a `run` file has them.
pub fn plan_of(steps: Value) -> Plan {
    let written = WrittenStep::read_all(&json!({"steps": steps}), "steps").unwrap();
    Plan {
        steps: super::compile(&written, &Policy::default()).unwrap(),
        ..Plan::default()
    }
}
