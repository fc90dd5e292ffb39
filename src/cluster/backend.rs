//! Whether anything stands behind a Service that the API server calls.

use serde_json::Value;

use super::{ApiError, Cluster, Detail, Query};
use crate::api::Builtin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// There is no such Service.
    Missing,
    NoReadyEndpoint,
    Ready,
}

impl Query {
    /// The EndpointSlices of a Service.
    pub fn endpoints(namespace: &str, service: &str) -> Self {
        Self::new(
            Builtin::EndpointSlice.kind(),
            Some(namespace),
            Detail::Whole,
        )
        .labelled(format!("kubernetes.io/service-name={service}"))
    }
}

impl Cluster {
    /// From consistent reads. An ExternalName Service has no endpoints to judge, so it is ready.
    pub async fn backend(&self, namespace: &str, service: &str) -> Result<Backend, ApiError> {
        let kind = Builtin::Service.kind();
        let found = self.get(kind, Some(namespace), service, Detail::Whole);
        let Some(found) = found.await? else {
            return Ok(Backend::Missing);
        };
        if found.text("/spec/type") == Some("ExternalName") {
            return Ok(Backend::Ready);
        }
        let slices = self.list_all(&Query::endpoints(namespace, service)).await?;
        let mut endpoints = slices.iter().flat_map(|slice| slice.items("/endpoints"));
        Ok(if endpoints.any(is_ready) {
            Backend::Ready
        } else {
            Backend::NoReadyEndpoint
        })
    }
}

/// Kubernetes takes an unset `ready` as true.
fn is_ready(endpoint: &Value) -> bool {
    endpoint["conditions"]["ready"] != false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_endpoint_is_ready_unless_it_says_otherwise() {
        for (endpoint, expected) in [
            (json!({}), true),
            (json!({"conditions": {"ready": true}}), true),
            (json!({"conditions": {"ready": false}}), false),
        ] {
            assert_eq!(is_ready(&endpoint), expected, "{endpoint}");
        }
    }
}
