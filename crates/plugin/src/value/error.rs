//! Why a value cannot be decoded or encoded. No message quotes the value.

use crate::{Diagnostic, Path, Step};

/// A stored type takes two JSON levels for each of these, and `serde_json` reads 128. So whatever
/// is accepted in a configuration can be read back from the state.
pub(super) const MAX_DEPTH: usize = 60;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Problem {
    #[error("is not valid {0}")]
    Malformed(&'static str),
    #[error("is not {0}")]
    Expected(&'static str),
    #[error("has a type that the provider does not know")]
    UnknownType,
    #[error(
        "is nested more than {MAX_DEPTH} levels deep; pass a smaller part of it, such as an id"
    )]
    TooDeep,
}

#[derive(Debug, PartialEq)]
pub(crate) struct CodecError {
    pub(super) problem: Problem,
    steps: Vec<Step>,
}

impl CodecError {
    pub(super) fn under(mut self, step: Step) -> Self {
        self.steps.insert(0, step);
        self
    }
}

impl From<Problem> for CodecError {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            steps: Vec::new(),
        }
    }
}

impl From<CodecError> for Diagnostic {
    fn from(CodecError { problem, steps }: CodecError) -> Self {
        let path = Path::from_iter(steps);
        let detail = match path.steps() {
            [] => format!("A value {problem}."),
            _ => format!("The value of `{path}` {problem}."),
        };
        Self::error("Unusable value", detail).at(path)
    }
}

/// The depth one level further in.
pub(super) fn descend(depth: usize) -> Result<usize, Problem> {
    if depth < MAX_DEPTH {
        Ok(depth + 1)
    } else {
        Err(Problem::TooDeep)
    }
}

pub(super) fn parse_json(bytes: &[u8]) -> Result<serde_json::Value, Problem> {
    serde_json::from_slice(bytes).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            Problem::TooDeep
        } else {
            Problem::Malformed("JSON")
        }
    })
}
