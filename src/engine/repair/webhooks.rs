//! Admission and conversion webhooks whose backend is dead.

use teardown_support::lock::locked;

use super::{Repairs, Suspension};
use crate::api::{Builtin, Kind};
use crate::cluster::{ApiError, Detail, Trouble};
use crate::config::Repair;
use crate::engine::Event;
use crate::engine::write;
use crate::helm::inventory::is_stamped_by;
use crate::model::Fetched;
use crate::observe::webhooks::{
    WebhookBackend, conversion_webhook, unconvertible_contents, webhooks_named,
};
use crate::rules::progress::Tracker;
use crate::rules::{lease, repair};

impl Repairs<'_> {
    pub(super) async fn suspend_admission_webhook(
        &self,
        name: &str,
        kind: &Kind,
    ) -> Result<bool, ApiError> {
        let mut repaired = false;
        for webhook in webhooks_named(&self.cx.writer, name, kind).await? {
            let is_own = self
                .cx
                .guarded
                .is_some_and(|release| is_stamped_by(&webhook.home.metadata, release));
            if webhook.is_dead && (is_own || self.policy.repairs(Repair::Webhooks)) {
                let detail = format!(
                    "the webhook {name} failed a write and {}, so its failures were ignored {}",
                    webhook.backend,
                    self.duration()
                );
                repaired |= self
                    .suspend(Repair::Webhooks, &webhook.home, name, detail)
                    .await?;
            }
        }
        Ok(repaired)
    }

    pub(super) async fn suspend_conversion_webhook(
        &self,
        kind: &Kind,
        cause: &ApiError,
    ) -> Result<bool, ApiError> {
        let Some(webhook) = conversion_webhook(&self.cx.writer, kind).await? else {
            return Ok(false);
        };
        let backend = &webhook.backend;
        if !webhook.is_dead {
            if *cause.trouble() == Trouble::ConversionDown {
                self.cx.warn(format!(
                    "the conversion webhook of {kind} failed and was left on: {backend}"
                ));
            }
            return Ok(false);
        }
        let detail = format!(
            "its conversion webhook blocked the teardown and {backend}, so conversion was off {}; an object written meanwhile may have lost fields",
            self.duration()
        );
        self.suspend(
            Repair::ConversionWebhooks,
            &webhook.home,
            lease::CONVERSION,
            detail,
        )
        .await
    }

    /// With no write of ours to fail on them first, since Helm's would.
    pub async fn switch_off(&self, dead: Vec<WebhookBackend>) {
        for WebhookBackend {
            home,
            name,
            backend,
            ..
        } in dead
        {
            let (repair, name) = match Builtin::CustomResourceDefinition.is(&home.kind) {
                true => (Repair::ConversionWebhooks, lease::CONVERSION),
                false => (Repair::Webhooks, name.as_str()),
            };
            let detail = format!(
                "the webhook {name} is switched off {}, since {backend}",
                self.duration()
            );
            self.or_warn(self.suspend(repair, &home, name, detail).await);
        }
    }

    fn duration(&self) -> &'static str {
        match self.cx.run_policy.restores_webhooks {
            true => "until the step ended",
            false => "from now on",
        }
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
            _ if is_new => {
                self.report(repair, &suspension.object, detail);
                self.cx.emit(Event::Changed(suspension.object));
            }
            _ => {}
        }
        outcome.map(|()| is_new)
    }

    /// A dead webhook also stops the garbage collector and the namespace controller. A dry run of
    /// the delete that they owe is the proof.
    pub(super) async fn probe_undeleted_dependents(&self, tracker: &Tracker) -> bool {
        let mut repaired = false;
        for object in repair::undeleted_dependents(tracker) {
            if let Err(cause) = write::dry_run_delete(self.cx.writer, object).await {
                repaired |= self.cure(&object.id.kind, &cause).await;
            }
        }
        repaired
    }

    /// A dead webhook also stops a healthy controller from removing its finalizer. With the
    /// webhook out of the way it may finish, and nothing need be forced.
    pub(super) async fn probe_finalizers(&self, tracker: &Tracker) -> bool {
        let mut repaired = false;
        for object in repair::held_by_finalizers(tracker) {
            if let Err(cause) = self.cx.writer.dry_run_update(object).await
                && matches!(cause.trouble(), Trouble::WebhookDown(_))
            {
                repaired |= self.cure(&object.id.kind, &cause).await;
            }
        }
        repaired
    }

    /// What a namespace or CRD holds is only swept, so no failure of the step's own shows this.
    pub(super) async fn probe_containers(&self, tracker: &Tracker) -> Result<bool, ApiError> {
        let mut repaired = false;
        for container in repair::terminating_containers(tracker) {
            let Some(whole) = self.cx.writer.refresh(&container.id, Detail::Whole).await? else {
                continue;
            };
            for (kind, cause) in unconvertible_contents(&self.cx.writer, &whole).await? {
                repaired |= self.cure(&kind, &cause).await;
            }
        }
        Ok(repaired)
    }
}
