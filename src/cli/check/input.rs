//! From bytes to a document, with a hint for each thing that people pass in its place.

use std::io::{self, Read};

use serde_json::error::Category;

use super::address::MAX_MODULE_DEPTH;
use super::allowance::{self, MAX_KEPT_MIB};
use super::document::ShownJson;
use super::graph::{DependencyGraph, MAX_GRAPH_MIB};
use super::report::MAX_FINDINGS_MIB;

const MAX_MIB: u64 = 512;

/// No message quotes the input, since a state is full of secrets.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than the limit of {MAX_MIB} MiB")]
    TooLarge,
    #[error(
        "its addresses, names and references take more than the limit of {MAX_KEPT_MIB} MiB of memory"
    )]
    TooMuchToKeep,
    #[error("its dependency graph takes more than the limit of {MAX_GRAPH_MIB} MiB of memory")]
    TooLargeAGraph,
    #[error(
        "its findings are longer than the limit of {MAX_FINDINGS_MIB} MiB\nLeave some out with --ignore."
    )]
    TooManyFindings,
    #[error("it is nested deeper than the limit of 128 levels")]
    TooDeep,
    #[error("it is empty\nDid `terraform show -json` fail?")]
    Empty,
    #[error("it is a binary plan\nConvert it first: terraform show -json PLAN > plan.json")]
    BinaryPlan,
    #[error("it is a raw state file\nConvert it first: terraform show -json STATE > state.json")]
    RawState,
    #[error(
        "it is the log that `plan -json` or `apply -json` writes\n\
         Save a plan with -out=PLAN, then: terraform show -json PLAN > plan.json"
    )]
    Log,
    #[error("it is not the output of `terraform show -json` or `tofu show -json`")]
    Foreign,
    #[error("its format_version is newer than 1.x, the one that this build reads")]
    NewerFormat,
    #[error("it is a plan that failed, so resources may be missing from it")]
    FailedPlan,
    #[error("it ends in the middle of the JSON")]
    Truncated,
    #[error("it is not valid JSON at line {0}, column {1}")]
    Syntax(usize, usize),
    #[error("line {0}, column {1} is not what `terraform show -json` writes there")]
    Shape(usize, usize),
    #[error("it has an address that is malformed or more than {MAX_MODULE_DEPTH} modules deep")]
    Address,
}

pub fn has_room(graph: &DependencyGraph) -> Result<(), InputError> {
    match graph.is_too_large() {
        true => Err(InputError::TooLargeAGraph),
        false => Ok(()),
    }
}

pub fn read(source: impl Read) -> Result<ShownJson, InputError> {
    let limit = MAX_MIB << 20;
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(InputError::TooLarge);
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(InputError::BinaryPlan);
    }
    bytes.shrink_to_fit();
    parse(decode(bytes)?.trim_start_matches('\u{feff}').trim_end())
}

/// Windows PowerShell writes UTF-16 with a BOM, and `Set-Content` the local code page. Only
/// attribute values are likely to suffer from a lossy reading, and those are skipped.
fn decode(bytes: Vec<u8>) -> Result<String, InputError> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes).or_else(|error| {
                bounded(error.as_bytes().utf8_chunks().flat_map(|chunk| {
                    let broken = chunk.invalid().first().map(|_| char::REPLACEMENT_CHARACTER);
                    chunk.valid().chars().chain(broken)
                }))
            });
        }
    };
    let decoded = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
    bounded(decoded.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)))
}

/// Decoding can triple the size.
fn bounded(characters: impl Iterator<Item = char>) -> Result<String, InputError> {
    let mut text = String::new();
    for character in characters {
        if (text.len() + character.len_utf8()) as u64 > MAX_MIB << 20 {
            return Err(InputError::TooLarge);
        }
        text.push(character);
    }
    Ok(text)
}

fn parse(text: &str) -> Result<ShownJson, InputError> {
    match text.trim_start() {
        "" => return Err(InputError::Empty),
        start if start.starts_with("{\"@level\"") => return Err(InputError::Log),
        start if !start.starts_with('{') => return Err(InputError::Foreign),
        _ => {}
    }
    allowance::renew();
    let document: ShownJson =
        serde_json::from_str(text).map_err(|error| match error.classify() {
            _ if allowance::is_exceeded() => InputError::TooMuchToKeep,
            Category::Eof => InputError::Truncated,
            Category::Data => InputError::Shape(error.line(), error.column()),
            _ if error.to_string().starts_with("recursion limit") => InputError::TooDeep,
            _ => InputError::Syntax(error.line(), error.column()),
        })?;
    let other_command = document.valid.is_some() || document.provider_schemas.is_some();
    match document
        .format_version
        .as_deref()
        .and_then(|version| version.split('.').next())
    {
        None if document.lineage.is_some() => Err(InputError::RawState),
        None => Err(InputError::Foreign),
        Some(_) if other_command => Err(InputError::Foreign),
        Some("0" | "1") if document.errored => Err(InputError::FailedPlan),
        Some("0" | "1") => Ok(document),
        Some(_) => Err(InputError::NewerFormat),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wrong_input_gets_its_own_hint_and_is_never_quoted() {
        let deep = format!(
            r#"{{"format_version":"1.0","values":{{"root_module":{}"#,
            r#"{"child_modules":["#.repeat(100)
        );
        for (input, hint) in [
            (" \r\n", "is empty"),
            ("hunter2", "not the output of"),
            (r#"{"a":"hunter2"}"#, "not the output of"),
            (
                r#"{"format_version":"1.0","valid":true}"#,
                "not the output of",
            ),
            (r#"{"format_version":"2.0"}"#, "newer than 1.x"),
            (
                r#"{"format_version":"1.2","errored":true}"#,
                "plan that failed",
            ),
            (
                r#"{"format_version":"1.0","values":"hunter2"}"#,
                "line 1, column 42",
            ),
            (r#"{"format_version":"hunter2"#, "ends in the middle"),
            ("{\n hunter2}", "not valid JSON at line 2"),
            (&deep, "128 levels"),
        ] {
            let message = read(input.as_bytes()).err().unwrap().to_string();
            assert!(
                message.contains(hint) && !message.contains("hunter2"),
                "{message}"
            );
        }
    }

    #[test]
    fn endless_input_stops_at_the_limit() {
        assert!(matches!(read(io::repeat(b' ')), Err(InputError::TooLarge)));
    }
}
