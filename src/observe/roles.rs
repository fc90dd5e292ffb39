//! The roles that the cluster has bound to some service accounts.

use std::collections::BTreeSet;

use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::plan::builtin::rbac_kind;
use crate::plan::object::Fetched;
use crate::plan::rbac::{Rbac, ServiceAccount};

/// Adds the live bindings of these accounts, and every role that any binding of theirs refers to.
pub async fn add_live(
    cluster: &Cluster,
    accounts: &BTreeSet<ServiceAccount>,
    rbac: &mut Rbac,
) -> Result<(), ApiError> {
    let is_theirs = |binding: Fetched| {
        let mut subjects = binding.items("/subjects").iter();
        (subjects.any(|it| accounts.iter().any(|account| it["name"] == *account.name)))
            .then_some(binding.body)
    };
    for kind in ["ClusterRoleBinding", "RoleBinding"].map(rbac_kind) {
        let listed = cluster
            .list(&Query::new(&kind, None, Detail::Whole), is_theirs)
            .await?;
        listed
            .items
            .iter()
            .for_each(|binding| rbac.add(binding, ""));
    }
    // The chart's own are read too, since an aggregated ClusterRole gets its rules in the cluster.
    for role in rbac.roles_of(accounts).cloned().collect::<BTreeSet<_>>() {
        let kind = rbac_kind(if role.namespace.is_some() {
            "Role"
        } else {
            "ClusterRole"
        });
        if let Some(found) = cluster
            .get(&kind, role.namespace.as_deref(), &role.name, Detail::Whole)
            .await?
        {
            rbac.add(&found.body, "");
        }
    }
    Ok(())
}
