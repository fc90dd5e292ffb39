//! What our user may do.
//! <https://kubernetes.io/docs/reference/access-authn-authz/authorization/#checking-api-access>

use http::{Method, header};
use serde_json::{Value, json};

use super::request::{JSON, request, with_retries};
use super::{ApiError, Cluster};
use crate::api::Kind;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

impl Cluster {
    /// With no namespace, in all of them, and with no name, on every object.
    pub async fn may(
        &self,
        verb: &str,
        kind: &Kind,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Result<bool, ApiError> {
        let review = json!({"spec": {"resourceAttributes": {
            "verb": verb, "group": kind.group, "resource": kind.plural, "namespace": namespace, "name": name,
        }}});
        let reply = with_retries(|| {
            let ask = request(Method::POST, REVIEWS, JSON).header(header::CONTENT_TYPE, JSON);
            self.exchange(ask, review.to_string().into_bytes())
        });
        let answer: Value = serde_json::from_slice(reply.await?.body()).unwrap_or_default();
        (answer["status"]["allowed"].as_bool())
            .ok_or(ApiError::Malformed("a review with no answer"))
    }
}
