//! Reading Kubernetes objects held as JSON.

use serde_json::Value;

/// Accessors for a Kubernetes object. A missing string is `""`, and a missing list is empty.
pub trait Object {
    /// The string at a JSON pointer, such as `/spec/nodeName`.
    fn text(&self, pointer: &str) -> &str;

    /// The list at a JSON pointer.
    fn items(&self, pointer: &str) -> &[Value];

    /// `metadata.name`.
    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    /// `metadata.namespace`.
    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    /// `metadata.uid`.
    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    /// `namespace/name`, or `name` outside namespaces.
    fn key(&self) -> String {
        key(self.namespace(), self.name())
    }

    /// `metadata.finalizers`.
    fn finalizers(&self) -> Vec<&str> {
        self.items("/metadata/finalizers")
            .iter()
            .filter_map(Value::as_str)
            .collect()
    }

    /// Whether its deletion has begun.
    fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// Whether the status condition of this type is `True`.
    fn has_condition(&self, condition: &str) -> bool {
        self.items("/status/conditions")
            .iter()
            .any(|c| c["type"] == condition && c["status"] == "True")
    }
}

impl Object for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }
}

pub(crate) fn key(namespace: &str, name: &str) -> String {
    if namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}/{name}")
    }
}

pub(crate) fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}
