//! What a step's `keep` says about an object, whether or not the step selects it.

use serde_json::{Value, json};

use crate::api::FieldFilter;
use crate::model::Fetched;

/// In rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamedByKeep {
    No,
    /// By a name or a field that may have been meant for another kind: `metadata.name=default` among
    /// Namespaces does not mean the ServiceAccount in each.
    AsOwner,
    Always,
}

/// What a selected object has at the paths outside `metadata` that `keep` asks about. In rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptField {
    Present,
    Missing,
    /// It is missing, and `keep` would match if it were read as a label selector.
    IsALabel,
}

impl NamedByKeep {
    pub fn of(keep: &FieldFilter, fetched: &Fetched, is_of_a_selected_kind: bool) -> Self {
        let from_metadata;
        let body = match &fetched.body {
            Value::Null => {
                let (kind, it) = (&fetched.kind.kind, &fetched.metadata);
                from_metadata = json!({"kind": kind, "metadata": {
                    "name": it.name, "namespace": it.namespace,
                    "labels": it.labels, "annotations": it.annotations,
                }});
                &from_metadata
            }
            body => body,
        };
        match keep.names(body) {
            false => Self::No,
            true if is_of_a_selected_kind || keep.suits_any_kind() => Self::Always,
            true => Self::AsOwner,
        }
    }
}

impl KeptField {
    pub fn of(keep: &FieldFilter, fetched: &Fetched) -> Self {
        let mut paths = keep.unchecked_paths();
        if !paths.any(|path| path.find(&fetched.body).is_empty()) {
            Self::Present
        } else if keep.read_as_labels().names(&fetched.body) {
            Self::IsALabel
        } else {
            Self::Missing
        }
    }
}
