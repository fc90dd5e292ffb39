//! What to list, and in how much detail.

use std::sync::Arc;

use crate::api::Kind;
use crate::cluster::ApiError;
use crate::cluster::request::{JSON, path};

pub(super) const ENDLESS: ApiError = ApiError::Malformed("a list with no end");

pub const ONE_METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

pub const LIST_METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Metadata,
    Whole,
}

impl Detail {
    pub(super) fn accept(self) -> &'static str {
        match self {
            Self::Metadata => ONE_METADATA,
            Self::Whole => JSON,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub kind: Arc<Kind>,
    /// Absent for all.
    pub namespace: Option<String>,
    pub detail: Detail,
    pub labels: Option<String>,
    pub fields: Option<String>,
    /// Lets the server answer from its cache. Never proof that something is gone.
    pub may_be_stale: bool,
}

pub struct Listed<T> {
    pub items: Vec<T>,
    /// The query at the version that answered, and where a watch of it goes on from.
    pub query: Query,
    pub resource_version: String,
}

impl Query {
    pub fn new(kind: &Arc<Kind>, namespace: Option<&str>, detail: Detail) -> Self {
        Self {
            kind: kind.clone(),
            namespace: namespace.filter(|_| kind.namespaced).map(String::from),
            detail,
            labels: None,
            fields: None,
            may_be_stale: false,
        }
    }

    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self {
            labels: Some(selector.into()),
            ..self
        }
    }

    pub fn with_fields(self, selector: impl Into<String>) -> Self {
        Self {
            fields: Some(selector.into()),
            ..self
        }
    }

    pub(super) fn url(&self, parameters: &[(&str, Option<&str>)]) -> String {
        let selectors = [
            ("labelSelector", self.labels.as_deref()),
            ("fieldSelector", self.fields.as_deref()),
        ];
        let set = selectors
            .iter()
            .chain(parameters)
            .filter_map(|(key, value)| Some((key, (*value)?)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(set)
            .finish();
        format!(
            "{}?{query}",
            path(&self.kind, self.namespace.as_deref(), None)
        )
    }
}
