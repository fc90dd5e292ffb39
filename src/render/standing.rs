//! What stands in a destroy's way without being terminating.

use std::sync::Arc;

use teardown_support::words::{excerpt, first_few};

use super::text::{helm, kubectl};
use crate::config::Repair;
use crate::helm::record::{Status, UnfinishedHook};
use crate::model::Identity;
use crate::observe::refusing::Refusing;
use crate::report::{Blockage, Blocker, Remedy};
use crate::rules::explain::UnfinishedRelease;

impl UnfinishedRelease {
    pub(super) fn why(&self) -> String {
        let title = |UnfinishedHook { events, object }: &UnfinishedHook| {
            excerpt(&format!("{events} hook {} {}", object.kind, object.name))
        };
        let state = format!("Helm release {} is {}", self.name, self.status);
        match self.hooks.is_empty() {
            true => state,
            false => format!(
                "{state}, and its {} has not succeeded",
                first_few(self.hooks.iter().map(title), 3)
            ),
        }
    }

    pub(super) fn way_out(&self) -> String {
        let uninstall = helm("uninstall", &self.name, "");
        let idle = "if no Helm or Terraform is at work on it";
        match self.status {
            Status::Uninstalling if !self.hooks.is_empty() => format!(
                "fix what stops the hook, and repeat the uninstall. Or skip the hooks, and whatever they would clean up, with {}",
                helm("uninstall", &self.name, " --no-hooks")
            ),
            Status::Uninstalling => format!("{idle}, finish with {uninstall}"),
            Status::PendingUpgrade | Status::PendingRollback => format!(
                "{idle}, remove it with {uninstall}. To keep it, roll it back to a deployed revision"
            ),
            Status::PendingInstall => format!("{idle}, remove it with {uninstall}"),
            _ => format!(
                "if it should go, remove it with {uninstall}. A release whose install failed may be missing from Terraform's state, and then no destroy removes it"
            ),
        }
    }
}

fn only(object: Arc<Identity>) -> Vec<Blocker> {
    vec![Blocker {
        cloud_ids: Vec::new(),
        object,
        holds_up: Vec::new(),
    }]
}

/// A release is no object, so its record stands for it.
pub fn release(
    release: &UnfinishedRelease,
    record: Arc<Identity>,
    evidence: Vec<String>,
) -> Blockage {
    Blockage {
        why: format!("the {}", release.why()),
        evidence,
        next_step: release.way_out(),
        remedy: Remedy::default(),
        cloud_ids: Vec::new(),
        objects: only(record),
    }
}

pub fn webhook(it: Refusing) -> Blockage {
    Blockage {
        why: excerpt(&format!(
            "its webhook {} is dead, and would refuse the delete of {}",
            it.name, it.example
        )),
        evidence: vec![it.backend],
        next_step: format!(
            "bring the webhook back. If all that it configures is gone for good, {} lets anyone's delete pass",
            kubectl("delete", &it.configuration, "")
        ),
        remedy: Remedy {
            repair: vec![Repair::Webhooks],
            ..Remedy::default()
        },
        cloud_ids: Vec::new(),
        objects: only(it.configuration),
    }
}
