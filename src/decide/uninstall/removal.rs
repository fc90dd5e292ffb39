//! The steps that would remove what is left. People paste these, so a doubtful one is not written.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{Tie, Tied};
use crate::decide::serving::Basis;
use crate::plan::catalog::{Effect, controllers};
use crate::plan::object::Identity;
use crate::plan::words::join;

/// What to do about one group, and the steps for it if there are any.
pub fn removal(tie: &Tie, effect: Option<Effect>, group: &[Tied]) -> (String, String) {
    let by_hand = |advice: &str| (advice.to_owned(), String::new());
    let recipe = match tie {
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
            controllers::clearing(finalizer).and_then(|it| Some(&*it.recipe.as_ref()?.0))
        }
        Tie::Volume { .. } => Some("volumes"),
        _ => None,
    };
    // Without a recipe's order, an owner would make its dependents again.
    let deletable = group
        .iter()
        .filter(|it| recipe.is_some() || !it.object.owners.iter().any(|it| it.controller));
    let targets: Vec<_> = deletable.filter_map(|it| it.target.as_deref()).collect();
    let (steps, also) = match (recipe, tie) {
        (_, Tie::Volume { .. }) if targets.is_empty() => {
            return by_hand(
                "their claims are gone, so the driver should have deleted them. Read its log",
            );
        }
        _ if targets.is_empty() => return by_hand("remove their owners before the release"),
        (Some(recipe @ ("argocd" | "flux")), _) => (
            recipe_step(recipe, &targets),
            ". The recipe deletes all that they applied, in other clusters too",
        ),
        (Some(recipe), _) => (
            recipe_step(recipe, &targets),
            ". The recipe deletes all that it finds there, and the next plan lists that",
        ),
        (None, _) => (delete_steps(&targets), ""),
    };
    let place = match tie {
        Tie::Served { .. } | Tie::Instance | Tie::Volume { .. } => "the release's guard",
        Tie::Claim | Tie::Hook | Tie::Caller { .. } => {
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

fn list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", join(texts.into_iter().map(|it| json!(it)), ", "))
}

fn namespaces_line(namespaces: BTreeSet<&str>) -> String {
    match namespaces.is_empty() {
        true => String::new(),
        false => format!("  namespaces = {}\n", list(namespaces)),
    }
}

fn recipe_step(recipe: &str, targets: &[&Identity]) -> String {
    let within = namespaces_line(
        targets
            .iter()
            .filter_map(|it| it.namespace.as_deref())
            .collect(),
    );
    format!("step {{\n  recipe     = {}\n{within}}}\n", json!(recipe))
}

/// One for each namespace, so that no name is looked for in another.
fn delete_steps(targets: &[&Identity]) -> String {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for id in targets {
        names
            .entry((id.kind.to_string(), id.namespace.as_deref()))
            .or_default()
            .insert(&*id.name);
    }
    let step = |((kind, namespace), names): ((String, Option<&str>), BTreeSet<&str>)| {
        format!(
            "step {{\n  action     = \"delete\"\n  kinds      = {}\n{}  names      = {}\n}}\n",
            list([&*kind]),
            namespaces_line(namespace.into_iter().collect()),
            list(names)
        )
    };
    names.into_iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::testing::Sample;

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
            let tied = Tied {
                target: Some(object.id.clone()),
                object,
                tie: tie.clone(),
                cloud_ids: Vec::new(),
            };
            let steps: String = removal(&tie, None, &[tied]).1.split_whitespace().collect();
            assert_eq!(steps, expected, "{tie:?}");
        }
    }
}
