//! Bounds what steps grow to. Each holds its own copy of the policy and of all that it refers to.

use std::cell::Cell;

use serde_json::Value;
use teardown_support::problem::{Place, Problem};
use teardown_support::words::join;

use super::policy::Policy;
use super::selection::Selection;

const MOST_ENTRIES: usize = 3_000_000;
/// An entry stands for about 100 bytes of memory.
const ENTRIES_OF_AN_EMPTY_ONE: usize = 8;
const CHARACTERS_OF_AN_ENTRY: usize = 20;

#[derive(Default)]
pub(super) struct Size(Cell<usize>);

impl Size {
    pub fn add_selection(&self, selection: &Selection, at: &Place) -> Result<(), Problem> {
        self.add(&selection.to_string(), at)
    }

    pub fn add_policy(&self, policy: &Policy, at: &Place) -> Result<(), Problem> {
        self.add(&join(&policy.force_finalizers, ","), at)
    }

    pub fn add_value(&self, value: &Value, at: &Place) -> Result<(), Problem> {
        self.add_entries(entries_of(value), at)
    }

    pub fn add(&self, text: &str, at: &Place) -> Result<(), Problem> {
        self.add_entries(ENTRIES_OF_AN_EMPTY_ONE + entries_in(text), at)
    }

    fn add_entries(&self, entries: usize, at: &Place) -> Result<(), Problem> {
        self.0.set(self.0.get() + entries);
        if self.0.get() <= MOST_ENTRIES {
            return Ok(());
        }
        Err(at.problem(format!(
            "the steps up to here have more than the limit of {MOST_ENTRIES} entries, counting what \
             aliases, recipes, `refers_to`, `children_of` and `force_finalizers` repeat; split them up"
        )))
    }
}

/// A selector is a list in one string, and so is a path.
fn entries_in(text: &str) -> usize {
    let separators = text.bytes().filter(|it| matches!(it, b',' | b'.'));
    separators.count() + text.len() / CHARACTERS_OF_AN_ENTRY
}

fn entries_of(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => entries_in(text),
        Value::Array(items) => items.iter().map(entries_of).sum(),
        Value::Object(fields) => {
            let of_field = |(key, value): (&String, _)| {
                1 + key.len() / CHARACTERS_OF_AN_ENTRY + entries_of(value)
            };
            fields.iter().map(of_field).sum()
        }
        _ => 0,
    }
}
