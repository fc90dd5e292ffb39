//! What would go wrong in the rest of a destroy, after the clean-up has done all that it may.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::api::NamespacedName;
use crate::config::OnFailure;
use crate::model::Identity;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeletedBy {
    Uninstall(NamespacedName),
    /// Terraform's resource for this object.
    Resource(Arc<Identity>),
}

/// How data is lost though `data` is `keep`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataLoss {
    Deleted(DeletedBy),
    /// The storage system that holds the volume is.
    StorageDeleted(DeletedBy),
    OnTheNodes,
    /// Azure deletes this resource group with the cluster.
    InResourceGroup(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Danger {
    LosesData(DataLoss),
    /// They are deleted along with the controller of this finalizer, or after it.
    Hangs {
        by: DeletedBy,
        finalizer: String,
    },
    /// Load balancers or nodes stay for their sake.
    KeepsBilling,
    /// Their controller will not let them go. The catalog gives this remedy.
    Refused(&'static str),
}

/// Objects of one kind in the same danger.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub danger: Danger,
    pub objects: BTreeSet<Arc<Identity>>,
    /// What goes on billing for their sake.
    pub billing: BTreeSet<Arc<Identity>>,
}

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub hazards: Vec<Hazard>,
    /// The whole `also_delete` that averts all that it can. Empty if it averts nothing.
    pub also_delete: BTreeSet<String>,
    /// The hazards that remain even then.
    pub unavoidable: Vec<Hazard>,
}

/// The entry of `TEARDOWN_CLEAN` that also accepts the loss of kept data.
pub fn consent_to_loss(resource_id: &str) -> String {
    format!("{resource_id}:lose-data")
}

impl Forecast {
    pub fn first_loss(&self) -> Option<&Hazard> {
        self.hazards
            .iter()
            .find(|it| matches!(it.danger, Danger::LosesData(_)))
    }

    /// `continue` accepts a hang or a leak. Only a consent accepts a loss.
    pub fn needs_consent(&self, on_failure: OnFailure) -> bool {
        match on_failure {
            OnFailure::Continue => self.first_loss().is_some(),
            OnFailure::Fail => !self.unavoidable.is_empty(),
        }
    }

    pub fn stops(&self, on_failure: OnFailure, has_consent: bool) -> bool {
        (self.needs_consent(on_failure) && !has_consent)
            || (on_failure == OnFailure::Fail && !self.also_delete.is_empty())
    }
}
