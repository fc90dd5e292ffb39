//! What an admission webhook needs to be ready, which dry runs reach it, and what their outcome
//! says of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use teardown_support::words::excerpt;

use super::rules::items;
use super::sample;
use crate::api::{Builtin, Kind, LabelSelector, Served, Test, is_builtin_group};
use crate::cluster::{ApiError, Trouble};
use crate::model::{Rule, Webhook, service_of};

/// A `clientConfig`: where the API server calls.
#[derive(Clone, Copy)]
pub struct Client<'a>(pub &'a Value);

impl<'a> Client<'a> {
    /// `(namespace, name)`, unless it calls a URL.
    pub fn service(self) -> Option<(&'a str, &'a str)> {
        service_of(self.0)
    }

    /// Charts ship a blank or a placeholder for an injector to replace. A URL may have a public CA.
    pub fn awaits_bundle(self) -> bool {
        let bundle = self.0["caBundle"].as_str().unwrap_or_default();
        let pem = BASE64_STANDARD.decode(bundle).unwrap_or_default();
        let usable = String::from_utf8_lossy(&pem).contains("BEGIN CERTIFICATE");
        !usable && (self.service().is_some() || !bundle.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
}

/// What a dry run showed.
#[derive(Debug, PartialEq, Eq)]
pub enum DryRun {
    Answers,
    NotYet(String),
    /// Why it says nothing of this webhook.
    Inconclusive(String),
}

impl<'a> Webhook<'a> {
    pub fn title(self) -> String {
        let configuration = self.configuration.object().id;
        excerpt(&format!("webhook {} of {configuration}", self.name()))
    }

    pub fn client(self) -> Client<'a> {
        Client(&self.entry["clientConfig"])
    }

    /// An address that is equal for all the webhooks of one server.
    pub fn server(self) -> String {
        match self.client().service() {
            Some((namespace, name)) => format!("{namespace}/{name}"),
            None => self.name().to_owned(),
        }
    }

    /// Labels that satisfy the selector in `field`.
    pub fn labels_for(self, field: &str) -> BTreeMap<String, String> {
        let selector = self.selector(field);
        let requirements = selector.iter().flat_map(LabelSelector::requirements);
        requirements
            .filter_map(|it| match &it.test {
                Test::In(values) => Some((it.key.clone(), values.first()?.clone())),
                Test::Exists => Some((it.key.clone(), "true".to_owned())),
                Test::NotIn(_) | Test::Absent => None,
            })
            .collect()
    }

    /// The requests that its rules match, the likeliest to be valid first.
    pub fn requests(self, served: &Served) -> Vec<(Operation, Arc<Kind>)> {
        let mut requests = Vec::new();
        for (operation, verb) in [(Operation::Create, "CREATE"), (Operation::Update, "UPDATE")] {
            for rule in self.rules().filter(|rule| rule.matches_operation(verb)) {
                let kinds = served.kinds.iter().filter_map(|kind| matched(rule, kind));
                requests.extend(kinds.map(|kind| (operation, kind)));
            }
        }
        let can_be_made =
            |kind: &Kind| !is_builtin_group(&kind.group) || sample::builtin(kind).is_some();
        requests.retain(|(operation, kind)| *operation == Operation::Update || can_be_made(kind));
        requests
    }

    /// `own` names the release's webhooks: one of them that is down hides those after it.
    pub fn evidence(self, outcome: Result<(), ApiError>, own: &[&str]) -> DryRun {
        let reached = || match items(&self.entry["matchConditions"]) {
            [] => DryRun::Answers,
            _ => DryRun::Inconclusive("its matchConditions may have left the dry run out".into()),
        };
        let Err(error) = outcome else {
            return reached();
        };
        let mutates = Builtin::MutatingWebhookConfiguration.is(&self.configuration.kind);
        let message = error.to_string();
        let not_yet = || DryRun::NotYet(format!("a dry run failed: {message}"));
        match error.trouble() {
            Trouble::Denied if message.contains(&format!("webhook \"{}\"", self.name())) => {
                DryRun::Answers
            }
            Trouble::WebhookDown(name) if own.contains(&name.as_str()) => not_yet(),
            Trouble::ConversionDown => not_yet(),
            _ if error.is_transient() => not_yet(),
            // Mutation comes before validation.
            Trouble::Invalid if mutates && matches!(error, ApiError::Status { code: 422, .. }) => {
                reached()
            }
            _ => DryRun::Inconclusive(message),
        }
    }
}

/// The kind at a version that the rule matches.
fn matched(rule: Rule<'_>, kind: &Arc<Kind>) -> Option<Arc<Kind>> {
    let matches = kind.stored && rule.matches_kind(kind);
    let mut versions = [&kind.version].into_iter().chain(&kind.other_versions);
    let version = versions.find(|it| matches && rule.matches_version(it))?;
    Some(Arc::new(Kind {
        version: version.clone(),
        other_versions: Vec::new(),
        ..Kind::clone(kind)
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Fetched;

    fn configuration(kind: Builtin, entry: Value) -> Fetched {
        Fetched {
            kind: kind.kind().clone(),
            metadata: Default::default(),
            body: json!({"webhooks": [entry]}),
        }
    }

    #[test]
    fn only_a_certificate_is_a_bundle() {
        let pem = BASE64_STANDARD.encode("-----BEGIN CERTIFICATE-----");
        let service = json!({"namespace": "a", "name": "b"});
        for (client, awaits) in [
            (json!({"service": service}), true),
            (json!({"service": service, "caBundle": "Cg=="}), true),
            (json!({"service": service, "caBundle": pem}), false),
            (json!({"url": "https://a.test"}), false),
            (json!({"url": "https://a.test", "caBundle": "Cg=="}), true),
        ] {
            assert_eq!(Client(&client).awaits_bundle(), awaits, "{client}");
        }
    }

    #[test]
    fn rules_give_the_requests_that_can_be_tried() {
        for (group, version, resource, operation, scope, expected) in [
            ("", "v1", "pods", "CREATE", "*", "Create pods"),
            (
                "*",
                "*",
                "jobs",
                "*",
                "*",
                "Create jobs.batch, Update jobs.batch",
            ),
            ("", "v1", "nodes", "*", "*", "Update nodes"),
            ("", "v1", "*/*", "CREATE", "Cluster", "Create namespaces"),
            ("", "v2", "pods", "CREATE", "*", ""),
            ("", "v1", "pods/eviction", "CREATE", "*", ""),
            ("", "v1", "pods", "DELETE", "*", ""),
            ("admissionregistration.k8s.io", "*", "*", "*", "*", ""),
        ] {
            let rule = json!({"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": [operation], "scope": scope});
            let kind = Builtin::ValidatingWebhookConfiguration;
            let configuration = configuration(kind, json!({"rules": [rule]}));
            let webhook = Webhook::all_in(&configuration).next().unwrap();
            let served = Served::builtin();
            let requests = webhook.requests(served).into_iter();
            let shown: Vec<_> = requests
                .map(|(op, kind)| format!("{op:?} {kind}"))
                .collect();
            assert_eq!(shown.join(", "), expected, "{rule}");
        }
    }

    #[test]
    fn only_a_request_that_reached_the_webhook_is_an_answer() {
        use Builtin::{MutatingWebhookConfiguration as M, ValidatingWebhookConfiguration as V};
        let down = |name: &str| Trouble::WebhookDown(name.into());
        for (kind, code, trouble, message, expected) in [
            (
                V,
                400,
                Trouble::Denied,
                "admission webhook \"w\" denied",
                "Answers",
            ),
            (
                V,
                400,
                Trouble::Denied,
                "admission webhook \"x\" denied",
                "Inconclusive",
            ),
            (V, 500, down("w"), "", "NotYet"),
            (V, 500, down("sibling"), "", "NotYet"),
            (V, 500, down("foreign"), "", "Inconclusive"),
            (V, 503, Trouble::ServerFault, "", "NotYet"),
            (V, 422, Trouble::Invalid, "", "Inconclusive"),
            (M, 422, Trouble::Invalid, "", "Answers"),
            (M, 400, Trouble::Invalid, "", "Inconclusive"),
            (M, 403, Trouble::Forbidden, "", "Inconclusive"),
        ] {
            let configuration = configuration(kind, json!({"name": "w"}));
            let webhook = Webhook::all_in(&configuration).next().unwrap();
            let error = ApiError::Status {
                code,
                message: message.into(),
                trouble,
                has_retry_after: false,
            };
            let evidence = webhook.evidence(Err(error.clone()), &["w", "sibling"]);
            assert!(
                format!("{evidence:?}").starts_with(expected),
                "{error:?}: {evidence:?}"
            );
        }
        let conditional = configuration(V, json!({"name": "w", "matchConditions": [{}]}));
        let webhook = Webhook::all_in(&conditional).next().unwrap();
        assert_ne!(webhook.evidence(Ok(()), &[]), DryRun::Answers);
    }
}
