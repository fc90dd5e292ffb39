//! The steps that would remove what is left. People paste these, so a doubtful one is not written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;
use teardown_support::hcl;

use crate::api::{Kind, is_builtin_group};
use crate::catalog::{self, Effect, controllers};
use crate::config::recipes;
use crate::model::Identity;
use crate::rules::controllers::Basis;
use crate::rules::uninstall::Tie;

/// What to do about one group, and the steps for it if there are any.
pub fn removal(
    tie: &Tie,
    effect: Option<Effect>,
    targets: &[(Arc<Identity>, bool)],
) -> (String, String) {
    let by_hand = |advice: &str| (advice.to_owned(), String::new());
    let recipe = match tie {
        Tie::OwnNamespace { finalizer } => {
            return finalizer_removal(targets.iter().map(|it| &it.0), finalizer);
        }
        Tie::Served {
            basis: Basis::Role | Basis::WildcardRole,
            ..
        } => {
            return by_hand(
                "find out what clears that finalizer. If it is this release, remove them before it",
            );
        }
        Tie::Volume {
            is_retained: true, ..
        } => {
            return by_hand(
                "nothing, if they are meant to stay. Otherwise remove their disks in the cloud",
            );
        }
        Tie::Served { finalizer, .. } => {
            let recipe = controllers::clearing(finalizer).and_then(|it| it.recipe.as_deref());
            recipe.filter(|recipe| targets.iter().all(|it| removes(recipe, &it.0.kind)))
        }
        Tie::Volume { .. } => Some("volumes"),
        _ => None,
    };
    // Without a recipe's order, an owner would make its dependents again.
    let deletable = targets
        .iter()
        .filter(|(_, is_owned)| recipe.is_some() || !is_owned);
    let targets: Vec<_> = deletable.map(|(target, _)| &**target).collect();
    let (steps, also) = match (recipe, tie) {
        (_, Tie::Volume { .. }) if targets.is_empty() => {
            return by_hand(
                "their claims are gone, so the driver should have deleted them. Read its log",
            );
        }
        _ if targets.is_empty() => return by_hand("remove their owners before the release"),
        (Some(recipe), _) => {
            let deletes = catalog::built_in_recipe(recipe)
                .ok()
                .and_then(|it| it.deletes.as_deref());
            let deletes =
                deletes.unwrap_or("all that it finds there, and the next plan lists that");
            (
                recipe_step(recipe, &targets),
                format!(". The recipe deletes {deletes}"),
            )
        }
        (None, _) => (delete_steps(&targets), String::new()),
    };
    let place = match tie {
        Tie::Served { .. } | Tie::Instance | Tie::Volume { .. } => "the release's guard",
        Tie::Claim | Tie::Hook | Tie::Caller { .. } | Tie::OwnNamespace { .. } => {
            "a teardown_anchor that the helm_release depends on"
        }
    };
    let cost = match effect {
        Some(Effect::DestroysData) => " and their data",
        Some(Effect::ReachesOutside) => " and what they stand for outside the cluster",
        Some(Effect::OutOfBounds) => " and the backups, snapshots or clusters that they stand for",
        Some(Effect::FreesInfrastructure) | None => "",
    };
    (
        format!(
            "to remove them{cost}, add these steps to {place} and apply before the destroy{also}"
        ),
        steps,
    )
}

/// Kubernetes' own kinds go with the objects that a recipe names.
fn removes(recipe: &str, kind: &Kind) -> bool {
    let steps = catalog::built_in_recipe(recipe)
        .into_iter()
        .flat_map(recipes::steps);
    let mut kinds = steps.flatten().flat_map(|it| it.arguments.kinds).flatten();
    is_builtin_group(&kind.group) || kinds.any(|it| it.may_mean(kind))
}

/// While its controller runs, it would put the finalizer back.
pub fn finalizer_removal<'a>(
    namespaces: impl IntoIterator<Item = &'a Arc<Identity>>,
    finalizer: &str,
) -> (String, String) {
    let names: Vec<_> = namespaces.into_iter().map(|it| &it.name).collect();
    let step = hcl::step([
        ("action", json!("patch")),
        ("kinds", json!(["namespaces"])),
        ("names", json!(names)),
        ("remove_finalizers", json!([finalizer])),
    ]);
    let advice = "add this step to a teardown_anchor that depends on the namespace, make the controller's helm_release depend on that, and apply before the destroy";
    (advice.into(), step)
}

fn recipe_step(recipe: &str, targets: &[&Identity]) -> String {
    let namespaces: BTreeSet<_> = targets
        .iter()
        .filter_map(|it| it.namespace.as_deref())
        .collect();
    let namespaces = Some(namespaces).filter(|it| !it.is_empty());
    hcl::step([("recipe", json!(recipe)), ("namespaces", json!(namespaces))])
}

/// One for each namespace, so that no name is looked for in another.
fn delete_steps(targets: &[&Identity]) -> String {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for id in targets {
        let fields = id.uid_filter();
        let name = if fields.is_some() { "*" } else { &*id.name };
        let place = (id.kind.to_string(), id.namespace.as_deref(), fields);
        names.entry(place).or_default().insert(name);
    }
    let step = |((kind, namespace, fields), names): ((_, Option<_>, _), _)| {
        hcl::step([
            ("action", json!("delete")),
            ("kinds", json!([kind])),
            ("namespaces", json!(namespace.map(|it| [it]))),
            ("names", json!(names)),
            ("fields", json!(fields)),
        ])
    };
    names.into_iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn steps_are_written_only_where_they_are_safe_and_would_finish() {
        let served = |finalizer: &str, basis| Tie::Served {
            finalizer: finalizer.into(),
            basis,
        };
        let volume = |is_retained| Tie::Volume {
            driver: "d".into(),
            is_retained,
        };
        let (widget, claim) = (
            Sample::of("Widget", "w"),
            Sample::of("PersistentVolumeClaim", "c"),
        );
        for (tie, sample, expected) in [
            (
                served("a.io/x", Basis::ShipsTheCrd),
                widget.clone(),
                r#"step{action="delete"kinds=["widgets.example.com"]namespaces=["home"]names=["w"]}"#,
            ),
            (
                served("a.io/x", Basis::ShipsTheCrd),
                widget.owned_by(&["top"]),
                "",
            ),
            (
                Tie::Hook,
                Sample::of("ClusterRole", "team-*").with_uid("u1"),
                r#"step{action="delete"kinds=["clusterroles.rbac.authorization.k8s.io"]names=["*"]fields="metadata.uid=u1"}"#,
            ),
            (served("a.io/x", Basis::Role), Sample::of("Node", "n"), ""),
            (
                served("karpenter.sh/termination", Basis::Catalog),
                Sample::of("NodeClaim", "n"),
                r#"step{recipe="karpenter"}"#,
            ),
            (
                volume(false),
                claim.clone(),
                r#"step{recipe="volumes"namespaces=["home"]}"#,
            ),
            (volume(true), claim, ""),
        ] {
            let object = sample.0.object();
            let target = (object.id.clone(), !object.owners.is_empty());
            let steps: String = removal(&tie, None, &[target])
                .1
                .split_whitespace()
                .collect();
            assert_eq!(steps, expected, "{tie:?}");
        }
    }
}
