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
use crate::{Cluster, Controller, Crd, Object, View};

/// The *kind* of Applications.
pub const APPLICATIONS: &str = "applications.argoproj.io";
/// The *kind* of ApplicationSets.
pub const SETS: &str = "applicationsets.argoproj.io";

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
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
    let namespace = split_key(workload).0.to_owned();
    let mut argo = Argo {
        repository: Repository::read(repository)?,
        drifted_since: HashMap::new(),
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
}

impl Argo {
    fn reconcile(&mut self, view: &View, application: &Value) -> Result<()> {
        let mut resources = self.repository.at(application.text("/spec/source/path"));
        for resource in &mut resources {
            let (group, kind) = (group_of(resource), resource.text("/kind"));
            let id = format!(
                "{}:{group}/{kind}:{}/{}",
                application.name(),
                resource.namespace(),
                resource.name()
            );
            resource["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] = json!(id);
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
        let mut listed = Vec::new();
        for resource in resources {
            if live(view, resource)?.is_none() {
                return Ok(());
            }
            let (namespace, name) = (resource.namespace(), resource.name());
            listed.push(json!({
                "group": group_of(resource), "kind": resource["kind"], "namespace": namespace, "name": name,
                "requiresDeletionConfirmation": needs_approval(resource),
            }));
        }
        set_status(view, application, json!({ "resources": listed }))
    }
}

fn needs_approval(resource: &Value) -> bool {
    resource["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] == "Delete=confirm"
}

/// Deletes the resources in the foreground, and lets go only once all are gone.
fn cascade(view: &View, application: &Value, resources: &[Value]) -> Result<()> {
    if !application.finalizers().contains(&FINALIZER) {
        return Ok(());
    }
    let found = resources
        .iter()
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
