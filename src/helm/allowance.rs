//! Bounds the YAML of one release. A record of 1 MiB can unpack to millions of documents.

use serde_json::Value;
use teardown_support::problem::Invalid;
use teardown_support::yaml::MOST_REPEATED_NODES;

/// About four times what the largest real charts have.
pub(super) const MOST_NODES: usize = 5_000_000;
/// Starting the parser costs as much as these.
const NODES_OF_A_DOCUMENT: usize = 20;
const BYTES_OF_A_NODE: usize = 64;

#[derive(Default)]
pub(super) struct Allowance {
    spent: usize,
}

impl Allowance {
    /// `parsed` is absent if `text` did not parse.
    pub fn spend(&mut self, text: &str, parsed: Option<&Value>) {
        let through_aliases = || usize::from(text.contains('&')) * MOST_REPEATED_NODES;
        let at_worst = || text.len() / 2 + through_aliases();
        self.spent += NODES_OF_A_DOCUMENT + parsed.map_or_else(at_worst, nodes);
    }

    pub fn check(&self) -> Result<(), Invalid> {
        match self.spent > MOST_NODES {
            true => Err(exceeded()),
            false => Ok(()),
        }
    }
}

/// Reads on from "in its manifest,".
pub(super) fn exceeded() -> Invalid {
    Invalid(format!(
        "hooks and chart, there are more than the limit of {MOST_NODES} keys and values"
    ))
}

fn nodes(value: &Value) -> usize {
    let of_text = |text: &str| 1 + text.len() / BYTES_OF_A_NODE;
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => 1 + items.iter().map(nodes).sum::<usize>(),
        Value::Object(entries) => {
            let of_entry = |(key, value): (&String, _)| of_text(key) + nodes(value);
            1 + entries.iter().map(of_entry).sum::<usize>()
        }
        _ => 1,
    }
}
