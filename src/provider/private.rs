//! A resource's private bytes: JSON, gzipped. Every later release must open them.

use std::io::Read;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use teardown_support::json_size;

use super::input::new_id;
use crate::engine::Memory;

static PROCESS: LazyLock<String> = LazyLock::new(new_id);

const VERSION: u32 = 1;
const LARGEST_UNPACKED: u64 = 256 << 20;
const MOST_NODES: usize = 4_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Private {
    /// Set only by a destroy plan: the process that made it.
    pub destroy_planned_by: Option<String>,
    /// Set only by a plan that drops the resource without a teardown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_forgotten: bool,
    /// Set only by a plan that said it would skip the teardown, which its apply may not know.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_skipped: bool,
    /// Set only by a destroy plan: its `TEARDOWN_ALSO_DELETE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_delete: Vec<String>,
    /// Set only by a destroy plan that had no consent to lose kept data.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refuses_loss: bool,
    /// Set only by the refresh of a destroy: the process id of its CLI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refreshed_by: Option<u32>,
    pub memory: Memory,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum PrivateError {
    #[error("they were written by a newer release of this provider (format {0}); upgrade it")]
    Newer(u32),
    #[error("they are damaged; remove the resource from state and apply again")]
    Damaged,
    #[error("they unpack to more than the limit of {} MiB, or of {MOST_NODES} keys and values; remove the resource from state and apply again", LARGEST_UNPACKED >> 20)]
    TooLarge,
}

impl Private {
    /// The bytes of a destroy plan, which name the process that made it.
    pub fn marked(memory: Memory) -> Self {
        Self {
            destroy_planned_by: Some(PROCESS.clone()),
            ..Self::unmarked(memory)
        }
    }

    /// Terraform plans a destroy in one process and applies it in another. Only the old half of a
    /// `create_before_destroy` replacement is planned by the process that deletes it.
    pub fn is_planned_destroy(&self) -> bool {
        self.destroy_planned_by
            .as_ref()
            .is_some_and(|planner| *planner != *PROCESS)
    }

    pub fn unmarked(memory: Memory) -> Self {
        Self {
            memory,
            ..Self::default()
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, PrivateError> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (mut source, mut json) = (GzDecoder::new(bytes).take(LARGEST_UNPACKED), Vec::new());
        source
            .read_to_end(&mut json)
            .map_err(|_| PrivateError::Damaged)?;
        if source.limit() == 0 || json_size::nodes(&json) > MOST_NODES {
            return Err(PrivateError::TooLarge);
        }
        match serde_json::from_slice::<Versioned<&RawValue>>(&json)
            .map_err(|_| PrivateError::Damaged)?
        {
            Versioned {
                version: VERSION,
                data,
            } => serde_json::from_str(data.get()).map_err(|_| PrivateError::Damaged),
            Versioned { version, .. } => Err(PrivateError::Newer(version)),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let json = serde_json::json!(Versioned {
            version: VERSION,
            data: self
        })
        .to_string();
        let mut packed = Vec::new();
        GzEncoder::new(json.as_bytes(), Compression::best())
            .read_to_end(&mut packed)
            .expect("memory does not fail");
        packed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn packed(value: &Value) -> Vec<u8> {
        let mut packed = Vec::new();
        GzEncoder::new(value.to_string().as_bytes(), Compression::fast())
            .read_to_end(&mut packed)
            .unwrap();
        packed
    }

    #[test]
    fn format_1_opens_whole() {
        let data = json!({
            "destroy_planned_by": "abc",
            "memory": {
                "inventories": {"ns/app": {
                    "objects": {"Deployment.apps": {"ns": ["web"]}},
                    "kept": {"Secret": {"ns": ["keys"]}},
                    "workloads": [{"kind": "Deployment", "namespace": "ns", "name": "web", "selector": "app=web"}],
                }},
                "families": {"sets named a in ns": {"roots": ["u1"], "descendants": ["u2"], "places": [["Pod", "", "ns"]]}},
                "referents": {"pvc in ns labelled a=b": [["ns", "data"]]},
                "trails": {"ns/app": {"owners": ["u3"], "stuck": ["u4"], "reach": {"whole_cluster": false, "namespaces": ["ns"]}}},
            },
        });
        let private = Private::decode(&packed(&json!({"version": 1, "data": data}))).unwrap();
        assert_eq!(json!(private), data);
        assert_eq!(Private::decode(&private.encode()), Ok(private));
    }

    #[test]
    fn what_cannot_be_read_is_never_taken_for_empty() {
        assert_eq!(
            Private::decode(&packed(&json!({"version": 2, "data": 0}))),
            Err(PrivateError::Newer(2))
        );
        assert_eq!(Private::decode(b"junk"), Err(PrivateError::Damaged));
        let many = json!({"version": 1, "data": vec![0; MOST_NODES]});
        assert_eq!(Private::decode(&packed(&many)), Err(PrivateError::TooLarge));
    }
}
