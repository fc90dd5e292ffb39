//! Which cluster a new `teardown_cluster` is bound to. Its destroy empties that one, so it must not
//! be whichever the user last worked on.

use teardown_plugin::Diagnostic;
use teardown_support::words::first_few;

use super::Flavor;
use crate::cluster::Cluster;
use crate::provider::input::{error, warning};
use crate::provider::session::Session;

pub fn describe(cluster: &Cluster) -> String {
    let settings = cluster.settings();
    let context = settings.context().map(|name| format!(", context {name}"));
    format!("{}{}", settings.server(), context.unwrap_or_default())
}

/// Gives the warning that names the cluster, if the provider's settings are known.
pub fn check(flavor: Flavor, session: &Session) -> Result<Option<Diagnostic>, Diagnostic> {
    let (Flavor::Cluster, Ok(cluster)) = (flavor, session.cluster()) else {
        return Ok(None);
    };
    let contexts = cluster.settings().unchosen_contexts();
    if !contexts.is_empty() {
        let detail = format!(
            "The kubeconfig has several contexts, and the provider names none. Its current one leads to {}, which a destroy would then empty.\n\nSet config_context in the provider block, or KUBE_CTX, to one of: {}. If this stack creates the cluster, set `host` from its outputs instead.",
            describe(cluster),
            first_few(contexts, 20)
        );
        return Err(error(
            "Say which cluster the teardown_cluster is for",
            &detail,
        ));
    }
    Ok(Some(warning(
        &format!("This teardown_cluster is for {}", describe(cluster)),
        "Its destroy will clean that cluster, and no other.",
    )))
}
