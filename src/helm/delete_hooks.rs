//! Takes the delete hooks out of a release's record, which has the effect of `helm uninstall --no-hooks`.
//! All else is copied as it is, unread.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzEncoder;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::record::{LARGEST_UNPACKED, unpack};
use crate::api::Builtin;
use crate::model::Fetched;

#[derive(Deserialize)]
struct HookEvents {
    events: Option<Vec<String>>,
}

/// The merge patch. `None` if the record has no such hook, or cannot be read.
pub fn removal(record: &Fetched) -> Option<Value> {
    let is_secret = Builtin::Secret.is(&record.kind);
    let mut stored = record.text("/data/release")?.as_bytes().to_vec();
    if is_secret {
        stored = BASE64_STANDARD.decode(stored).ok()?;
    }
    let mut stored = BASE64_STANDARD.encode(without_them(
        &BASE64_STANDARD.decode(stored.trim_ascii()).ok()?,
    )?);
    if is_secret {
        stored = BASE64_STANDARD.encode(stored);
    }
    Some(json!({"data": {"release": stored}}))
}

fn without_them(packed: &[u8]) -> Option<Vec<u8>> {
    let json = unpack(packed, LARGEST_UNPACKED).ok()?;
    let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(&json).ok()?;
    let mut hooks: Vec<Box<RawValue>> = serde_json::from_str(fields.get("hooks")?.get()).ok()?;
    let before = hooks.len();
    hooks.retain(|hook| {
        let events = serde_json::from_str(hook.get()).map(|it: HookEvents| it.events);
        !events
            .into_iter()
            .flatten()
            .flatten()
            .any(|it| it.ends_with("-delete"))
    });
    if hooks.len() == before {
        return None;
    }
    fields.insert("hooks".into(), to_raw_value(&hooks).ok()?);
    let (json, mut packed) = (serde_json::to_vec(&fields).ok()?, Vec::new());
    GzEncoder::new(&json[..], Compression::best())
        .read_to_end(&mut packed)
        .ok()?;
    Some(packed)
}
