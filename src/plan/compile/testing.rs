//! Plans for unit tests.

use serde_json::{Value, json};

use crate::plan::arguments::WrittenStep;
use crate::plan::policy::Policy;
use crate::plan::step::Plan;

/// Compiles a list of steps, as a `run` file has them.
pub fn plan_of(steps: Value) -> Plan {
    let written = WrittenStep::read_all(&json!({"steps": steps}), "steps").unwrap();
    Plan {
        steps: super::compile(&written, &Policy::default()).unwrap(),
        drain: None,
    }
}
