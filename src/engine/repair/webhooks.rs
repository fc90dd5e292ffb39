//! Admission and conversion webhooks whose backend is dead.

use std::collections::HashSet;

use serde_json::Value;

use super::{Mender, Suspension, lease, locked};
use crate::cluster::{ApiError, Backend, Cluster, DeleteOptions, Detail, Query};
use crate::engine::select::Role;
use crate::engine::step::Tracker;
use crate::helm::inventory::is_stamped_by;
use crate::plan::builtin::Builtin;
use crate::plan::kinds::Kind;
use crate::plan::object::Fetched;
use crate::plan::policy::Repair;

/// The state of a webhook's Service, in words.
pub struct Finding {
    pub is_dead: bool,
    pub text: String,
}

async fn examine(cluster: &Cluster, client_config: &Value) -> Result<Finding, ApiError> {
    let service = &client_config["service"];
    let (Some(namespace), Some(name)) = (service["namespace"].as_str(), service["name"].as_str())
    else {
        return Ok(Finding {
            is_dead: false,
            text: "it is called by URL, so it cannot be proven dead".into(),
        });
    };
    let (is_dead, state) = match cluster.backend(namespace, name).await? {
        Backend::Missing => (true, "is gone"),
        Backend::NoReadyEndpoint => (true, "has no ready endpoint"),
        Backend::Ready => (false, "has a ready endpoint"),
    };
    Ok(Finding {
        is_dead,
        text: format!("its Service {namespace}/{name} {state}"),
    })
}

/// Each configuration that has an admission webhook of this name, with the state of its backend.
pub async fn webhook_backends(
    cluster: &Cluster,
    name: &str,
) -> Result<Vec<(Fetched, Finding)>, ApiError> {
    let mut found = Vec::new();
    for builtin in [
        Builtin::ValidatingWebhookConfiguration,
        Builtin::MutatingWebhookConfiguration,
    ] {
        for configuration in cluster
            .list_all(&Query::new(builtin.kind(), None, Detail::Whole))
            .await?
        {
            if let Some(webhook) = configuration
                .items("/webhooks")
                .iter()
                .find(|it| it["name"] == name)
            {
                let finding = examine(cluster, &webhook["clientConfig"]).await?;
                found.push((configuration, finding));
            }
        }
    }
    Ok(found)
}

impl Mender<'_> {
    pub(super) async fn suspend_admission_webhook(&self, name: &str) -> Result<bool, ApiError> {
        let mut repaired = false;
        for (configuration, finding) in webhook_backends(&self.cx.writer, name).await? {
            let is_own = self
                .cx
                .guarded
                .is_some_and(|release| is_stamped_by(&configuration.metadata, release));
            if finding.is_dead && (is_own || self.policy.repairs(Repair::Webhooks)) {
                let detail = format!(
                    "the webhook {name} failed a write and {}, so its failures were ignored until the step ended",
                    finding.text
                );
                repaired |= self
                    .suspend(Repair::Webhooks, &configuration, name, detail)
                    .await?;
            }
        }
        Ok(repaired)
    }

    pub(super) async fn suspend_conversion_webhook(&self, kind: &Kind) -> Result<bool, ApiError> {
        let crd = self
            .cx
            .writer
            .get(
                Builtin::CustomResourceDefinition.kind(),
                None,
                &kind.to_string(),
                Detail::Whole,
            )
            .await?;
        let Some(crd) = crd.filter(|crd| crd.text("/spec/conversion/strategy") == Some("Webhook"))
        else {
            return Ok(false);
        };
        let finding = examine(
            &self.cx.writer,
            &crd.body["spec"]["conversion"]["webhook"]["clientConfig"],
        )
        .await?;
        let detail = format!(
            "its conversion webhook blocked every version and {}, so conversion was off until the step ended; an object written meanwhile may have lost fields",
            finding.text
        );
        Ok(finding.is_dead
            && self
                .suspend(Repair::ConversionWebhooks, &crd, lease::CONVERSION, detail)
                .await?)
    }

    async fn suspend(
        &self,
        repair: Repair,
        on: &Fetched,
        name: &str,
        detail: String,
    ) -> Result<bool, ApiError> {
        let object = on.object();
        if object.protected {
            return Err(ApiError::Protected(object.id.to_string()));
        }
        let suspension = Suspension {
            object: object.id,
            name: name.into(),
        };
        let is_new = !locked(&self.held).contains(&suspension);
        // Noted first, so that a write whose answer is lost is still undone.
        if is_new {
            locked(&self.held).push(suspension.clone());
        }
        let outcome = suspension.hold(self.cx.writer, &self.holder).await;
        match &outcome {
            Err(error) if is_new && !error.is_inconclusive() => {
                locked(&self.held).retain(|it| *it != suspension)
            }
            _ if is_new => self.report(repair, &suspension.object, detail),
            _ => {}
        }
        outcome.map(|()| is_new)
    }

    /// A dead webhook also stops the garbage collector and the namespace controller. A dry run of
    /// the delete that they owe is the proof.
    pub(super) async fn probe_undeleted_dependents(&self, tracker: &Tracker) -> bool {
        let mut kinds = HashSet::new();
        let overdue: Vec<_> = (tracker.iter())
            .filter(|(member, placement)| {
                let parent = placement
                    .parent
                    .as_ref()
                    .and_then(|parent| tracker.get(parent));
                placement.role == Role::Dependent
                    && placement.forceable
                    && !member.object.is_terminating()
                    && parent.is_none_or(|(parent, _)| parent.object.is_terminating())
            })
            .map(|(member, _)| &member.object)
            .filter(|object| !object.protected && kinds.insert(object.id.kind.to_string()))
            .collect();
        let mut repaired = false;
        for object in overdue {
            if let Err(cause) = self
                .cx
                .writer
                .delete(
                    object,
                    DeleteOptions {
                        dry_run: true,
                        ..DeleteOptions::default()
                    },
                )
                .await
            {
                repaired |= self.mend(&object.id.kind, &cause).await;
            }
        }
        repaired
    }
}
