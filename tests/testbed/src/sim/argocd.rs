//! Argo CD's application and ApplicationSet controllers.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Repository, ensure_child, group_of, hold, is_current, kind_of, live, owned_by, set_status,
};
use crate::object::split_key;
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

/// The *kind* of Applications.
pub const APPLICATIONS: &str = "applications.argoproj.io";
/// The *kind* of ApplicationSets.
pub const SETS: &str = "applicationsets.argoproj.io";

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// Argo CD takes seconds to heal an edit.
const HEAL_AFTER: Duration = Duration::from_millis(500);

pub(super) fn kinds() -> Vec<Crd> {
    ["Application", "ApplicationSet"]
        .map(|kind| Crd::new("argoproj.io", kind).version("v1alpha1"))
        .into()
}

/// Serves the namespace of `workload` while that runs. An Application deploys the file
/// `<spec.source.path>.yaml` of `repository`.
pub fn start(cluster: &Cluster, workload: &str, repository: &Path) -> Result<Controller> {
    start_with(cluster, workload, repository, None)
}

/// Like [`start`], but what an Application deploys to another cluster is the cloud resource
/// `cluster/<destination's name or host>/<kind>/<name>`.
pub fn start_hub(
    cluster: &Cluster,
    workload: &str,
    repository: &Path,
    cloud: &Cloud,
) -> Result<Controller> {
    start_with(cluster, workload, repository, Some(cloud.clone()))
}

fn start_with(
    cluster: &Cluster,
    workload: &str,
    repository: &Path,
    other_clusters: Option<Cloud>,
) -> Result<Controller> {
    let namespace = split_key(workload).0.to_owned();
    let mut argo = Argo {
        repository: Repository::read(repository)?,
        drifted_since: HashMap::new(),
        other_clusters,
    };
    Ok(Controller::start_in(cluster, workload, move |view| {
        // One object's error, such as a denied delete, must not starve the others.
        let mut outcome = Ok(());
        for set in view.watched(SETS, &namespace)? {
            outcome = outcome
                .and(generate(view, &set))
                .and(delete_in_reverse(view, &set));
        }
        for application in view.watched(APPLICATIONS, &namespace)? {
            outcome = outcome.and(argo.reconcile(view, &application));
        }
        outcome
    }))
}

/// Makes an Application for each element of the list generator, and undoes edits to it.
fn generate(view: &View, set: &Value) -> Result<()> {
    // A patch that is no mapping cannot be rendered, and the real controller then does nothing.
    if set["spec"]["templatePatch"]
        .as_str()
        .is_some_and(|it| !it.contains(':'))
    {
        return Ok(());
    }
    for element in set.items("/spec/generators/0/list/elements") {
        let mut template = set["spec"]["template"].to_string();
        for (key, value) in element.as_object().into_iter().flatten() {
            template = template.replace(
                &format!("{{{{{key}}}}}"),
                value.as_str().unwrap_or_default(),
            );
        }
        let mut wanted = owned_by(set, serde_json::from_str(&template)?);
        wanted["apiVersion"] = set["apiVersion"].clone();
        wanted["kind"] = json!("Application");
        wanted["metadata"]["namespace"] = json!(set.namespace());
        wanted["metadata"]["finalizers"] = json!([FINALIZER]);
        ensure_child(view, set, &wanted)?;

        let ignored = set
            .items("/spec/ignoreApplicationDifferences/0/jsonPointers")
            .contains(&json!("/spec"));
        if !ignored && !set.is_terminating() && has_drifted(view, &wanted)? {
            restore(view, set, &wanted)?;
        }
    }
    Ok(())
}

/// Under `deletionOrder: Reverse`, holds the set until it has deleted its Applications, last step first.
fn delete_in_reverse(view: &View, set: &Value) -> Result<()> {
    if set.text("/spec/strategy/deletionOrder") != "Reverse" {
        return Ok(());
    }
    let step_of = |application: &Value| {
        let matches = |expression: &Value| {
            let label = &application["metadata"]["labels"][expression.text("/key")];
            expression.items("/values").contains(label)
        };
        let mut steps = set.items("/spec/strategy/rollingSync/steps").iter();
        steps.position(|it| it.items("/matchExpressions").iter().all(matches))
    };
    let applications = view.watched(APPLICATIONS, set.namespace())?;
    let own =
        (applications.iter()).filter(|it| it.text("/metadata/ownerReferences/0/uid") == set.uid());
    let last = own.max_by_key(|it| step_of(it));
    if let Some(last) = last.filter(|it| set.is_terminating() && !it.is_terminating()) {
        view.delete(APPLICATIONS, &last.key())?;
    }
    hold(view, set, FINALIZER, last.is_some())
}

/// Like Argo CD's diff, this overlooks fields that were only added.
fn has_drifted(view: &View, wanted: &Value) -> Result<bool> {
    fn within(part: &Value, whole: &Value) -> bool {
        match part {
            Value::Object(entries) => entries
                .iter()
                .all(|(key, value)| within(value, &whole[key])),
            _ => part == whole,
        }
    }
    let is_argo = group_of(wanted) == "argoproj.io";
    Ok(
        is_argo
            && live(view, wanted)?.is_some_and(|found| !within(&wanted["spec"], &found["spec"])),
    )
}

fn restore(view: &View, parent: &Value, wanted: &Value) -> Result<()> {
    if is_current(view, parent)? {
        view.patch(
            &kind_of(wanted),
            &wanted.key(),
            &json!({ "spec": wanted["spec"] }),
        )?;
    }
    Ok(())
}

struct Argo {
    repository: Repository,
    drifted_since: HashMap<String, Instant>,
    other_clusters: Option<Cloud>,
}

impl Argo {
    fn reconcile(&mut self, view: &View, application: &Value) -> Result<()> {
        let mut resources = self.repository.at(application.text("/spec/source/path"));
        if let (Some(cloud), Some(destination)) = (&self.other_clusters, other_cluster(application))
        {
            return reconcile_elsewhere(view, application, &resources, cloud, destination);
        }
        for resource in resources.iter_mut().filter(|it| !is_crd(it)) {
            resource["metadata"]["annotations"][TRACKING_ID] =
                json!(tracking_id(application, resource));
        }
        let never_synced = application["status"].is_null();
        if application.is_terminating() {
            cascade(view, application, &resources)
        } else if never_synced || application["spec"]["syncPolicy"]["automated"]["selfHeal"] == true
        {
            self.sync(view, application, &resources)
        } else {
            Ok(())
        }
    }

    fn sync(&mut self, view: &View, application: &Value, resources: &[Value]) -> Result<()> {
        for resource in resources {
            ensure_child(view, application, resource)?;
            adopt(view, resource)?;
            if has_drifted(view, resource)?
                && self
                    .drifted_since
                    .entry(resource.key())
                    .or_insert_with(Instant::now)
                    .elapsed()
                    > HEAL_AFTER
            {
                restore(view, application, resource)?;
            }
        }
        for resource in resources {
            if live(view, resource)?.is_none() {
                return Ok(());
            }
        }
        list_resources(view, application, resources)
    }
}

fn is_crd(resource: &Value) -> bool {
    resource["kind"] == "CustomResourceDefinition"
}

/// A resource outside namespaces gets the destination's.
fn tracking_id(application: &Value, resource: &Value) -> String {
    let namespace = match resource.namespace() {
        "" => application.text("/spec/destination/namespace"),
        own => own,
    };
    let (group, kind) = (group_of(resource), resource.text("/kind"));
    format!(
        "{}:{group}/{kind}:{namespace}/{}",
        application.name(),
        resource.name()
    )
}

/// Marks what was there before its Application, as Argo CD itself is.
fn adopt(view: &View, resource: &Value) -> Result<()> {
    let mark = |it: &Value| it["metadata"]["annotations"][TRACKING_ID].clone();
    if !is_crd(resource) && live(view, resource)?.is_some_and(|found| mark(&found).is_null()) {
        let patch = json!({ "metadata": { "annotations": { TRACKING_ID: mark(resource) } } });
        view.patch(&kind_of(resource), &resource.key(), &patch)?;
    }
    Ok(())
}

fn list_resources(view: &View, application: &Value, resources: &[Value]) -> Result<()> {
    let entry = |resource: &Value| {
        let mut entry = json!({
            "group": group_of(resource), "version": resource.text("/apiVersion").rsplit('/').next(),
            "kind": resource["kind"], "namespace": resource.namespace(), "name": resource.name(),
            "requiresDeletionConfirmation": needs_approval(resource),
        });
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| *value != "");
        }
        entry
    };
    let listed: Value = resources.iter().map(entry).collect();
    set_status(view, application, json!({ "resources": listed }))
}

/// The name or host of the destination, unless it is this cluster.
fn other_cluster(application: &Value) -> Option<&str> {
    let server = application.text("/spec/destination/server");
    [
        application.text("/spec/destination/name"),
        server.trim_start_matches("https://"),
    ]
    .into_iter()
    .find(|it| !["", "in-cluster", "kubernetes.default.svc"].contains(it))
}

fn reconcile_elsewhere(
    view: &View,
    application: &Value,
    resources: &[Value],
    cloud: &Cloud,
    destination: &str,
) -> Result<()> {
    let id = |it: &Value| format!("cluster/{destination}/{}/{}", it.text("/kind"), it.name());
    if !application.is_terminating() {
        resources.iter().try_for_each(|it| cloud.create(&id(it)))?;
        list_resources(view, application, resources)
    } else if application.finalizers().contains(&FINALIZER) {
        resources.iter().try_for_each(|it| cloud.remove(&id(it)))?;
        view.remove_finalizer(application, FINALIZER)
    } else {
        Ok(())
    }
}

fn needs_approval(resource: &Value) -> bool {
    resource["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] == "Delete=confirm"
}

/// Deletes the resources in the foreground, and lets go only once all are gone. CRDs stay
/// (`shouldBeDeleted` in `controller/appcontroller.go`).
fn cascade(view: &View, application: &Value, resources: &[Value]) -> Result<()> {
    if !application.finalizers().contains(&FINALIZER) {
        return Ok(());
    }
    let found = resources
        .iter()
        .filter(|resource| !is_crd(resource))
        .map(|resource| live(view, resource))
        .collect::<Result<Vec<_>>>()?;
    let remaining: Vec<_> = found.into_iter().flatten().collect();
    if remaining.is_empty() {
        return view.remove_finalizer(application, FINALIZER);
    }
    let approval = &application["metadata"]["annotations"]["argocd.argoproj.io/deletion-approved"];
    // Times in UTC sort as text.
    let is_approved = approval.as_str() >= Some(application.text("/metadata/deletionTimestamp"));
    let holds_back = |it: &Value| it.is_terminating() || (needs_approval(it) && !is_approved);
    if !remaining.iter().any(|resource| holds_back(resource)) {
        for resource in remaining {
            let options = json!({ "propagationPolicy": "Foreground" });
            view.request(
                "DELETE",
                &view.path(&kind_of(&resource), &resource.key())?,
                Some(&options),
            )?
            .ok()?;
        }
    }
    Ok(())
}
