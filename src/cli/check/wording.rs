//! Puts problems, advice and notes into words.

use std::collections::HashSet;

use super::instance::Instance;
use super::lifeline_types::Lifeline;
use super::problem::{Consent, Doubt, OrderFault, Problem};
use super::report::{Addition, CheckReport, FindingKind, Flaw, InputKind};
use super::stack::{Hints, Stack, StackResource, StackRole, matches};

/// Terraform orders blocks, and not their instances.
pub const ONE_MODULE_EACH: &str = "A guard beside a release with count or for_each is destroyed by -target on any instance. \
     Put the release and its guard in a module, as modules/helm-release does, and repeat that instead.";

/// The finding, as yet with no fix.
pub fn describe(problem: &Problem, input: InputKind) -> Flaw {
    let subject = problem.subject;
    let mut instances: Vec<&Instance> = subject.instances.iter().collect();
    let (kind, related) = match &problem.cause {
        OrderFault::Race(pools) => (FindingKind::Race, addresses(pools)),
        OrderFault::AfterPools(pools) => (FindingKind::AfterPools, addresses(pools)),
        OrderFault::Unguarded {
            instances: unguarded,
            ..
        } => {
            instances.clone_from(unguarded);
            (FindingKind::Unguarded, Vec::new())
        }
        OrderFault::LateGuard(release)
        | OrderFault::EarlyAnchor(release)
        | OrderFault::WrongNamespace(release) => (FindingKind::Misplaced, addresses(&[release])),
        OrderFault::HoldsNothing | OrderFault::HoldsForNobody => {
            (FindingKind::Misplaced, Vec::new())
        }
        OrderFault::LateCleaner(releases) => (FindingKind::Misplaced, addresses(releases)),
        OrderFault::SharedGuard(release) => (FindingKind::Misplaced, addresses(&[release])),
        OrderFault::NoSuchRelease => (FindingKind::Misplaced, Vec::new()),
        OrderFault::Spared { by, .. }
        | OrderFault::LacksRecipe { by, .. }
        | OrderFault::MayNotDrain { by, .. } => (FindingKind::Unguarded, addresses(&[by])),
        OrderFault::WideInModule | OrderFault::WideOnForeignCluster => {
            (FindingKind::TooWide, Vec::new())
        }
        OrderFault::CutOff { resources, .. } => (FindingKind::CutOff, addresses(resources)),
        OrderFault::StaticToken(source) => (FindingKind::StaticToken, addresses(source.as_slice())),
    };
    let named = instances
        .iter()
        .filter(|_| matches!(subject.role, StackRole::Release | StackRole::Guard));
    let mut releases: Vec<String> = named.filter_map(|it| it.shown_release()).collect();
    releases.sort_unstable();
    releases.dedup();
    Flaw {
        kind,
        address: subject.block.to_string(),
        instances: instances
            .iter()
            .map(|instance| instance.address.clone())
            .collect(),
        releases,
        message: message(&problem.cause, &list(&related)),
        related,
        doubt: problem.doubt.map(|doubt| explain(doubt, input).to_owned()),
        edits: Vec::new(),
        cured_with: None,
        advice: None,
        undrained: match problem.cause {
            OrderFault::Unguarded { controller, .. } => Some(controller.into()),
            _ => None,
        },
    }
}

fn message(cause: &OrderFault, related: &str) -> String {
    match cause {
        OrderFault::Race(_) => format!("Can be destroyed at the same time as {related}."),
        OrderFault::AfterPools(_) => {
            format!("Is destroyed after {related}, with those nodes gone.")
        }
        OrderFault::Unguarded { controller, .. } => nothing_drains(&[controller.to_string()]),
        OrderFault::Spared { controller, .. } => format!(
            "{related} leaves the objects of {controller}, so their finalizers can be left with \
             no controller."
        ),
        OrderFault::LacksRecipe { controller, .. } | OrderFault::MayNotDrain { controller, .. } => {
            format!(
                "{related} does not remove the objects of {controller}, so their finalizers can be left with no controller."
            )
        }
        OrderFault::SharedGuard(_) => {
            format!("Depends on every instance of {related}, so -target on one drains the others.")
        }
        OrderFault::NoSuchRelease => {
            "Has an entry in helm_releases that is no release here, so it waits for nothing.".into()
        }
        OrderFault::WideInModule => {
            "Cleans every namespace from inside a module, so a destroy of just that module \
             empties a cluster that stays."
                .into()
        }
        OrderFault::WideOnForeignCluster => {
            "Cleans every namespace of a cluster that this state does not own, so its destroy \
             empties a cluster that stays."
                .into()
        }
        OrderFault::LateGuard(_) | OrderFault::LateCleaner(_) => {
            format!("Does not run before the uninstall of {related}, so it drains too late.")
        }
        OrderFault::EarlyAnchor(_) => {
            format!("Can start to wait for {related} before its uninstall, and time out.")
        }
        OrderFault::WrongNamespace(_) => {
            format!("Names another namespace than {related} has, so it finds nothing to drain.")
        }
        OrderFault::CutOff {
            lifeline,
            goes_first,
            ..
        } => {
            let lost = match lifeline {
                Lifeline::Access => "its access to the cluster",
                Lifeline::Controller => "a controller, or a controller's rights in the cloud",
                Lifeline::Egress => "the controllers' route to the cloud's API",
            };
            match goes_first {
                true => format!("Is destroyed after {related}, so it loses {lost}."),
                false => {
                    format!("Can be destroyed at the same time as {related}, and lose {lost}.")
                }
            }
        }
        OrderFault::StaticToken(source) => format!(
            "Its Helm provider cannot renew its token{}. If that expires during the destroy, \
             version 3 reports each release destroyed and leaves it installed.",
            source
                .map(|it| format!(" from {}", it.block))
                .unwrap_or_default()
        ),
        OrderFault::HoldsNothing => "Has no steps and holds nothing, so it does nothing.".into(),
        OrderFault::HoldsForNobody => {
            "Has no steps and nothing depends on it, so it does nothing.".into()
        }
    }
}

pub fn nothing_drains(controllers: &[String]) -> String {
    format!(
        "Nothing drains the objects of {} before the uninstall, so their finalizers can be left \
         with no controller.",
        list(controllers)
    )
}

pub fn advice(cause: &OrderFault) -> Option<&'static str> {
    Some(match cause {
        OrderFault::AfterPools(_) => {
            "The nodes depend on it, so no added line can help: remove that dependency and check \
             again. If the nodes need it, as with a network plugin, pass --ignore with its address."
        }
        OrderFault::WrongNamespace(_) => {
            "Set its namespace from the release's namespace attribute."
        }
        OrderFault::StaticToken(_) => "In provider \"helm\", use exec in place of token.",
        OrderFault::SharedGuard(_) => ONE_MODULE_EACH,
        OrderFault::MayNotDrain { .. } => {
            "`plan -destroy` names what the guard leaves. If all of that may go, set drain = \"all\"."
        }
        OrderFault::NoSuchRelease => {
            "Write it as namespace/name. If the release is installed from elsewhere, pass --ignore with this address."
        }
        OrderFault::HoldsNothing => "Refer to the node pools in its `holds`, or remove it.",
        OrderFault::HoldsForNobody => "Name it in the depends_on of your releases, or remove it.",
        OrderFault::Spared { lacking, .. } => match lacking {
            Consent::DeleteData => "They hold data. If it may go, set data = \"delete\".",
            Consent::AlsoDelete => {
                "Deleting them may reach outside the cluster. If they may go, name their kinds in \
                 also_delete: `plan -destroy` prints the line."
            }
        },
        OrderFault::WideInModule => {
            "Move it to the root module, or set namespaces. If the module only ever goes with the \
             cluster, pass --ignore with its address."
        }
        OrderFault::WideOnForeignCluster => {
            "Set namespaces to those of this state, or move it to the state that creates the cluster."
        }
        _ => return None,
    })
}

pub fn give_it_the_recipe(recipe: &str) -> String {
    format!("Give the instance for this release a step with recipe = {recipe:?}.")
}

pub fn turn_it_round(first: &StackResource, later: &[&StackResource]) -> String {
    format!(
        "Turn the dependency round: {} must depend on {}. While the reverse holds, that would be \
         a cycle.",
        first.block,
        list(&addresses(later))
    )
}

fn explain(doubt: Doubt, input: InputKind) -> &'static str {
    match (doubt, input) {
        (Doubt::Locals, _) => {
            "The order may come from a local value, which a plan does not show until it is applied."
        }
        (Doubt::Owner, _) => {
            "It does not show which resource is its cluster. If one here is, name it with --cluster."
        }
        (Doubt::WhatItRuns, _) => "That does no harm unless a controller is among what they run.",
        (Doubt::WhatAStepDoes, _) => "One of the steps that you wrote may do that.",
        (Doubt::WhereCrdsAre, _) => {
            "A guard does if the chart templates its CRDs, and does not keep them."
        }
        (Doubt::WhoRuns, _) => "That does no harm if Terraform gets into the cluster another way.",
        (Doubt::WhatItUses, _) => "That does no harm unless a controller uses them to clean up.",
        (Doubt::WhichToken, InputKind::State) => {
            "The state does not show whether the provider uses that token. A plan may."
        }
        (Doubt::WhichToken, InputKind::Plan) => {
            "The plan does not show whether it has a token that expires."
        }
        (Doubt::Targeting, _) => "A whole destroy is not affected.",
        (Doubt::WhatExists, _) => "Only the cluster shows whether there are any.",
        (Doubt::WhichCluster, InputKind::State) => {
            "The state does not show whether they are in the same cluster. A plan may."
        }
        (Doubt::WhichCluster, InputKind::Plan) => {
            "The plan does not show whether they are in the same cluster."
        }
    }
}

pub fn notes(report: &CheckReport, stack: &Stack, hints: &Hints) -> Vec<String> {
    let mut notes = Vec::new();
    for (flag, patterns, role) in [
        ("--pool", &hints.pools, StackRole::Pool),
        ("--cluster", &hints.clusters, StackRole::Cluster),
    ] {
        let unused =
            |pattern: &&String| !stack.with_role(role).any(|it| matches(pattern, &it.block));
        let unused = patterns.iter().filter(unused);
        notes.extend(unused.map(|pattern| format!("{flag} {pattern} matches nothing.")));
    }
    let edits = || report.findings.iter().flat_map(|finding| &finding.edits);
    let adds = |any_of: &[Addition]| edits().any(|edit| any_of.contains(&edit.adds));
    let from_state = report.input == InputKind::State;
    let inside_modules: HashSet<_> = edits()
        .map(|it| &it.module)
        .filter(|it| !it.is_empty())
        .collect();
    let conditional = [
        (
            stack.managed.is_empty(),
            "There are no resources in it. Before an apply, check a plan.",
        ),
        (
            report.skipped_races(),
            "No node pool is in it, so races were not checked. Name other types with --pool.",
        ),
        (
            report.findings.iter().any(|it| it.undrained.is_some())
                && stack.with_role(StackRole::Cluster).next().is_none()
                && stack.with_role(StackRole::Cleaner).next().is_none(),
            "No cluster is in it, so the advice is for one that stays. If a resource here creates \
             the cluster, name it with --cluster: one teardown_cluster can then replace the guards.",
        ),
        (
            edits().any(|edit| !edit.replaces && edit.adds == Addition::DependsOn),
            "Where a block already has a depends_on, add to its list.",
        ),
        (
            from_state && adds(&[Addition::Variable]),
            "A state does not show which modules can take a depends_on. Check a plan for a \
             fix that may be shorter.",
        ),
        (
            from_state && inside_modules.len() > 1,
            "Where two modules have one source, add equal lines only once.",
        ),
        (
            adds(&[Addition::Guard, Addition::ResourceThatDeletes]),
            "A new block needs provider \"teardown\" to be connected to its releases' cluster.",
        ),
        (
            adds(&[Addition::Recipe, Addition::ResourceThatDeletes]),
            "These lines delete in every namespace, data too. After an apply, `plan -destroy` lists what they \
             would delete, and any line to add for what they would leave.",
        ),
    ];
    notes.extend(
        conditional
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| note.to_string()),
    );
    notes
}

pub fn addresses(resources: &[&StackResource]) -> Vec<String> {
    resources
        .iter()
        .map(|resource| resource.block.to_string())
        .collect()
}

fn list(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
