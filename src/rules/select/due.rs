//! Objects that a collector is due to delete. They may never turn terminating, so a wait for
//! terminating objects would pass while they still hold something in the cloud.

use std::collections::HashSet;

use super::relation::Relation;
use super::{Included, Inclusion, Role, Snapshot, WaitOnly};
use crate::api::KindPattern;
use crate::rules::Undecided;
use crate::rules::undecided::require;

pub fn include_what_is_due(snapshot: &Snapshot, included: &mut Included) -> Result<(), Undecided> {
    let (mut candidates, mut in_use, mut lists) = (Vec::new(), HashSet::new(), Vec::new());
    for observed in snapshot.iter() {
        let id = &observed.object.id;
        let namespace = id.namespace.as_deref();
        match observed.mark.relation.as_deref() {
            Some(Relation::Uses(names)) => {
                in_use.extend(names.iter().map(|it| (namespace, &*id.name, &**it)));
            }
            Some(Relation::UsedBy(rule, user)) => {
                let (plural, group) = rule.user.plural_and_group();
                let served = &snapshot.coverage.served;
                let kinds = served.resolve(&KindPattern::exactly(plural, group))?;
                lists.extend(
                    kinds
                        .into_iter()
                        .map(|it| (it, namespace.map(String::from))),
                );
                candidates.push((&id.uid, (namespace, &**user, &*id.name)));
            }
            _ => {}
        }
    }
    require(&snapshot.coverage, &lists)?;
    for (uid, _) in candidates.iter().filter(|(_, it)| !in_use.contains(it)) {
        // The step's filters do not select it as it is, so it may be another's.
        let due = Inclusion {
            wait_only: Some(WaitOnly::Unattributed),
            ..Inclusion::root(Role::Selected, 0)
        };
        included.entry((*uid).clone()).or_insert(due);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::rules::select::History;
    use crate::rules::testing::{Sample, World, names, step};

    fn group(name: &str, service: &str) -> Sample {
        Sample::of("ServiceNetworkEndpointGroup", name)
            .labelled("networking.gke.io/managed-by", "neg-controller")
            .labelled("networking.gke.io/service-name", service)
    }

    fn service(name: &str, status: &str) -> Sample {
        let mut sample = Sample::of("Service", name);
        let annotations = &mut sample.0.metadata.annotations;
        annotations.insert("cloud.google.com/neg-status".into(), status.into());
        sample
    }

    #[test]
    fn a_wait_for_what_is_terminating_takes_what_its_user_no_longer_lists() {
        let listing = r#"{"network_endpoint_groups": {"80": "listed"}}"#;
        let world = World::of([
            service("web", listing),
            service("garbled", "{"),
            group("listed", "web"),
            group("dropped", "web"),
            group("unread", "garbled"),
            group("listed", "web").within("other").with_uid("far"),
            group("protected", "web").protected(),
            group("going", "web").terminating(),
            Sample::of("ServiceNetworkEndpointGroup", "foreign"),
        ]);
        let survey = |world: &World, action, namespace| {
            let step = step(json!({
                "action": action, "kinds": ["servicenetworkendpointgroups"], "namespaces": [namespace],
                "labels": null, "terminating": true,
            }));
            let (survey, _) = world.survey(&step, &History::default()).ok()?;
            Some(names(survey.included.keys()))
        };
        let blind = world.clone().forbidding("Service");
        for (world, action, namespace, expected) in [
            (&world, "wait", "*", Some("dropped far going unread")),
            (&world, "wait", "other", Some("far")),
            (&world, "delete", "*", Some("going")),
            (&blind, "wait", "*", None),
        ] {
            assert_eq!(survey(world, action, namespace).as_deref(), expected);
        }
    }
}
