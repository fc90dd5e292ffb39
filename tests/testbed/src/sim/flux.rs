//! Flux's kustomize and Helm controllers.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Keeper, Repository, ensure_child, group_of, kind_of, set_status};
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

/// The *kind* of HelmReleases.
pub const RELEASES: &str = "helmreleases.helm.toolkit.fluxcd.io";
/// The *kind* of Kustomizations.
pub const KUSTOMIZATIONS: &str = "kustomizations.kustomize.toolkit.fluxcd.io";

const FINALIZER: &str = "finalizers.fluxcd.io";

pub(crate) fn kinds() -> Vec<Crd> {
    vec![
        Crd::new("helm.toolkit.fluxcd.io", "HelmRelease").version("v2"),
        Crd::new("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ]
}

/// Serves the HelmReleases of some namespaces while `workload` runs. What a release installed is
/// a cloud resource named by its key.
pub fn start_helm(
    cluster: &Cluster,
    workload: &str,
    namespaces: &'static [&str],
    cloud: &Cloud,
) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| {
        for namespace in namespaces {
            for release in view.watched(RELEASES, namespace)? {
                if release.is_terminating()
                    && (is_suspended(&release) || lacks_account(view, &release)?)
                {
                    view.remove_finalizer(&release, FINALIZER)?;
                } else {
                    keeper.keep(view, &release, FINALIZER, &release.key())?;
                }
            }
        }
        Ok(())
    })
}

/// Serves the Kustomizations of a namespace while `workload` runs. Each applies the file
/// `<spec.path>.yaml` of `repository`.
pub fn start_kustomize(
    cluster: &Cluster,
    workload: &str,
    namespace: &'static str,
    repository: &Path,
) -> Result<Controller> {
    let repository = Repository::read(repository)?;
    Ok(Controller::start_in(cluster, workload, move |view| {
        for kustomization in view.watched(KUSTOMIZATIONS, namespace)? {
            let objects = repository.at(kustomization.text("/spec/path"));
            if is_reconciling(&kustomization) {
                continue;
            } else if kustomization.is_terminating() {
                prune(view, &kustomization, &objects)?;
            } else if !kustomization.finalizers().contains(&FINALIZER) {
                view.add_finalizer(&kustomization, FINALIZER)?;
            } else if !is_suspended(&kustomization) && has_source(&kustomization) {
                apply(view, &kustomization, objects)?;
            }
        }
        Ok(())
    }))
}

/// A worker that waits for health checks sees nothing else, not even a delete. A test ends that.
fn is_reconciling(object: &Value) -> bool {
    object
        .items("/status/conditions")
        .iter()
        .any(|it| it["status"] == "Unknown")
}

fn is_suspended(object: &Value) -> bool {
    object["spec"]["suspend"] == true
}

/// The repository is in the Kustomization's own namespace. A prune does not need it.
fn has_source(kustomization: &Value) -> bool {
    ["", kustomization.namespace()].contains(&kustomization.text("/spec/sourceRef/namespace"))
}

/// With no account to act as, Flux skips the uninstall and lets go.
fn lacks_account(view: &View, release: &Value) -> Result<bool> {
    let account = release.text("/spec/serviceAccountName");
    let key = format!("{}/{account}", release.namespace());
    Ok(!account.is_empty() && view.get("serviceaccounts", &key)?.is_none())
}

fn apply(view: &View, kustomization: &Value, objects: Vec<Value>) -> Result<()> {
    let mut entries = Vec::new();
    for mut object in objects {
        let labels = &mut object["metadata"]["labels"];
        labels["kustomize.toolkit.fluxcd.io/name"] = json!(kustomization.name());
        labels["kustomize.toolkit.fluxcd.io/namespace"] = json!(kustomization.namespace());
        ensure_child(view, kustomization, &object)?;
        let id = [
            object.namespace(),
            object.name(),
            group_of(&object),
            object.text("/kind"),
        ]
        .join("_");
        entries.push(json!({ "id": id }));
    }
    set_status(
        view,
        kustomization,
        json!({ "inventory": { "entries": entries } }),
    )
}

/// Starts the deletions, and lets go without waiting for them.
fn prune(view: &View, kustomization: &Value, objects: &[Value]) -> Result<()> {
    if kustomization["spec"]["prune"] == true && !is_suspended(kustomization) {
        let is_spared = |it: &Value| {
            it["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        };
        for object in objects.iter().filter(|it| !is_spared(it)) {
            view.delete(&kind_of(object), &object.key())?;
        }
    }
    view.remove_finalizer(kustomization, FINALIZER)
}
