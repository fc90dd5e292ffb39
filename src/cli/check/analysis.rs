//! Runs the rules, finds each problem's fix, and puts both into words.

use std::collections::{HashMap, HashSet};

use super::clusters::Clusters;
use super::fix::Fixer;
use super::graph::Id;
use super::input::InputError;
use super::instance::Instance;
use super::problem::{Cause, Consent, Doubt, Problem};
use super::reach::NodeMap;
use super::recipes::recipe_for;
use super::report::{Flaw, Input, Kind, MAX_FINDINGS_MIB, Report};
use super::stack::{Hints, Resource, Role, Stack, matches};
use super::{placement, races};

/// Terraform orders blocks, and not their instances.
const ONE_MODULE_EACH: &str = "A guard beside a release with count or for_each is destroyed by -target on any instance. \
     Put the release and its guard in a module, as modules/helm-release does, and repeat that instead.";

pub fn analyse(stack: &Stack, hints: &Hints) -> Result<Report, InputError> {
    let input = if stack.code.is_some() {
        Input::Plan
    } else {
        Input::State
    };
    let clusters = Clusters::new(stack);
    let mut problems = placement::find(stack, &clusters, hints);
    problems.retain(|it| !hints.ignores(&it.subject.block));
    problems.extend(races::find(stack, &clusters, hints)?);

    let mut writer = Writer {
        input,
        fixer: Fixer::new(stack),
        cleanable: cleanable(stack, &clusters),
        cleaned_by: None,
        changed: Vec::new(),
        last_change: NodeMap::new(&stack.graph, []),
        findings: Vec::new(),
        bytes: 0,
    };
    problems.sort_by_key(phase);
    for batch in problems.chunk_by(|one, other| phase(one) == phase(other)) {
        // What needs least comes first, so that its fix also cures all that depends on it.
        let mut batch = Vec::from_iter(batch);
        batch.sort_by_cached_key(|it| writer.fixer.graph().needs(it.subject.id).count());
        batch
            .into_iter()
            .try_for_each(|problem| writer.add(problem))?;
    }

    if let Some(code) = &stack.code {
        edit_each_source_once(&mut writer.findings, &code.sources);
    }

    let roles = stack.resources.iter().map(|resource| resource.role);
    let mut report = Report {
        version: 1,
        input,
        pools: addresses(&clusters.node_holders()),
        checked: roles
            .filter(|role| matches!(role, Role::Release | Role::Object))
            .count(),
        findings: writer.findings,
        notes: Vec::new(),
    };
    report.notes = notes(&report, stack, hints);
    Ok(report)
}

/// All the releases, if the state creates the one cluster that is in it and has no such block yet.
fn cleanable<'a>(stack: &'a Stack, clusters: &Clusters<'a>) -> Vec<&'a Resource> {
    let releases: Vec<_> = stack.with_role(Role::Release).collect();
    let created = stack
        .with_role(Role::Cluster)
        .filter(|it| !it.block.is_data);
    let is_right = created.map(|it| it.instances.len()).sum::<usize>() == 1
        && stack.with_role(Role::Cleaner).next().is_none()
        && releases
            .iter()
            .all(|it| clusters.is_owned(it) == Some(true));
    if is_right { releases } else { Vec::new() }
}

/// Moving a guard or anchor into place often cures a race, so that comes first.
fn phase(problem: &Problem) -> (Option<Doubt>, u8) {
    let rank = match problem.cause {
        Cause::Race(_) => 1,
        Cause::AfterPools(_) => 2,
        Cause::Unguarded { .. }
        | Cause::LacksRecipe { .. }
        | Cause::MayNotDrain { .. }
        | Cause::Spared { .. } => 3,
        _ => 0,
    };
    (problem.doubt, rank)
}

/// Two calls of one source would otherwise each get the same block, and the second be a duplicate.
fn edit_each_source_once(findings: &mut [Flaw], sources: &HashMap<String, String>) {
    let mut made = HashMap::new();
    for finding in findings {
        let mut earlier = None;
        finding.edits.retain(|edit| {
            let key = (
                sources.get(&edit.module),
                edit.block.clone(),
                edit.lines.clone(),
            );
            let first = made.get(&key).cloned();
            made.entry(key).or_insert_with(|| finding.address.clone());
            let is_new = first.is_none();
            earlier = earlier.take().or(first);
            is_new
        });
        if finding.edits.is_empty() && earlier.is_some() {
            finding.cured_with = earlier;
        }
    }
}

fn has_keys(resource: &Resource) -> bool {
    let mut keys = resource.instances.iter().filter_map(|it| it.keys.last());
    keys.any(Option::is_some)
}

struct Writer<'a> {
    input: Input,
    fixer: Fixer<'a>,
    /// The releases that a new `teardown_cluster` would go before.
    cleanable: Vec<&'a Resource>,
    /// The finding that has suggested it.
    cleaned_by: Option<String>,
    /// Each node that an edit gave an edge, with the finding that it was for.
    changed: Vec<(Id, String)>,
    /// The last place of each node in `changed`.
    last_change: NodeMap<usize>,
    findings: Vec<Flaw>,
    bytes: usize,
}

impl Writer<'_> {
    fn add(&mut self, problem: &Problem) -> Result<(), InputError> {
        let subject = problem.subject;
        let mut finding = self.describe(problem);
        match &problem.cause {
            // Lines for another cluster's pools would be worse than none.
            _ if problem.doubt == Some(Doubt::WhichCluster) => {}
            Cause::Race(pools) => self.order(&mut finding, subject, pools),
            Cause::LateGuard(release) => self.order(&mut finding, subject, &[release]),
            Cause::LateCleaner(releases) => self.order(&mut finding, subject, releases),
            Cause::EarlyAnchor(release) => self.order(&mut finding, release, &[subject]),
            Cause::Unguarded { .. } | Cause::LacksRecipe { .. } if !self.cleanable.is_empty() => {
                finding.cured_with.clone_from(&self.cleaned_by);
                if self.cleaned_by.is_none() {
                    finding.edits = self.fixer.cleaner(&self.cleanable);
                    self.cleaned_by = Some(finding.address.clone());
                }
            }
            Cause::Unguarded { .. } if has_keys(subject) => {
                finding.advice = Some(ONE_MODULE_EACH.into())
            }
            Cause::Unguarded { controller, .. } => {
                finding.edits = self.fixer.guard(subject, recipe_for(controller))
            }
            Cause::LacksRecipe { recipe, by, .. } if by.instances.len() > 1 => {
                finding.advice = Some(format!(
                    "Give the instance for this release a step with recipe = {recipe:?}."
                ));
            }
            Cause::LacksRecipe { recipe, by, .. } => {
                finding.edits = vec![Fixer::recipe(by, recipe)]
            }
            cause => finding.advice = advice(cause).map(str::to_owned),
        }
        // A guard that races only because its release does is no news.
        let follows_release =
            matches!(subject.role, Role::Guard | Role::Cleaner) && finding.kind == Kind::Race;
        if !(follows_release && finding.cured_with.is_some()) {
            self.bytes += finding.bytes();
            self.findings.push(finding);
        }
        match self.bytes > MAX_FINDINGS_MIB << 20 {
            true => Err(InputError::TooManyFindings),
            false => Ok(()),
        }
    }

    fn order(&mut self, finding: &mut Flaw, first: &Resource, later: &[&Resource]) {
        match self.fixer.order(first, later) {
            None => {
                finding.advice = Some(format!(
                    "Turn the dependency round: {} must depend on {}. While the reverse holds, \
                     that would be a cycle.",
                    first.block,
                    list(&addresses(later))
                ));
            }
            Some((edits, _)) if edits.is_empty() => finding.cured_with = self.cure(first, later),
            Some((edits, changed)) => {
                finding.edits = edits;
                for id in changed {
                    self.last_change.insert(id, self.changed.len());
                    self.changed.push((id, finding.address.clone()));
                }
            }
        }
    }

    /// The last finding that changed a node on the way from `first` to one of `later`.
    fn cure(&self, first: &Resource, later: &[&Resource]) -> Option<String> {
        let graph = self.fixer.graph();
        let needs = graph.needs(first.id);
        let cures = |place: &usize| {
            let id = self.changed[*place].0;
            (id == first.id || needs.has(id)) && later.iter().any(|it| graph.leads(id, it.id))
        };
        // Where it needs much that has changed, the first search is short. Otherwise the second is.
        let latest_first = (0..self.changed.len()).rev();
        let needed = self.last_change.within(&needs);
        let mut best = None;
        for (needed, latest) in needed
            .chain(self.last_change.get(first.id))
            .zip(latest_first)
        {
            if cures(&latest) {
                best = Some(latest);
                break;
            }
            best = best.max(Some(needed).filter(cures));
        }
        best.map(|place| self.changed[place].1.clone())
    }

    fn describe(&self, problem: &Problem) -> Flaw {
        let subject = problem.subject;
        let mut instances: Vec<&Instance> = subject.instances.iter().collect();
        let (kind, related) = match &problem.cause {
            Cause::Race(pools) => (Kind::Race, addresses(pools)),
            Cause::AfterPools(pools) => (Kind::AfterPools, addresses(pools)),
            Cause::Unguarded {
                instances: unguarded,
                ..
            } => {
                instances.clone_from(unguarded);
                (Kind::Unguarded, Vec::new())
            }
            Cause::LateGuard(release)
            | Cause::EarlyAnchor(release)
            | Cause::WrongNamespace(release) => (Kind::Misplaced, addresses(&[release])),
            Cause::HoldsNothing | Cause::HoldsForNobody => (Kind::Misplaced, Vec::new()),
            Cause::LateCleaner(releases) => (Kind::Misplaced, addresses(releases)),
            Cause::SharedGuard(release) => (Kind::Misplaced, addresses(&[release])),
            Cause::NoSuchRelease => (Kind::Misplaced, Vec::new()),
            Cause::Spared { by, .. }
            | Cause::LacksRecipe { by, .. }
            | Cause::MayNotDrain { by, .. } => (Kind::Unguarded, addresses(&[by])),
            Cause::WideInModule | Cause::WideOnForeignCluster => (Kind::TooWide, Vec::new()),
        };
        let named = instances
            .iter()
            .filter(|_| matches!(subject.role, Role::Release | Role::Guard));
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
            doubt: problem
                .doubt
                .map(|doubt| explain(doubt, self.input).to_owned()),
            edits: Vec::new(),
            cured_with: None,
            advice: None,
        }
    }
}

fn message(cause: &Cause, related: &str) -> String {
    match cause {
        Cause::Race(_) => format!("Can be destroyed at the same time as {related}."),
        Cause::AfterPools(_) => format!("Is destroyed after {related}, with those nodes gone."),
        Cause::Unguarded { controller, .. } => format!(
            "Nothing drains the objects of {controller} before the uninstall, so their \
             finalizers can be left with no controller."
        ),
        Cause::Spared { controller, .. } => format!(
            "{related} leaves the objects of {controller}, so their finalizers can be left with \
             no controller."
        ),
        Cause::LacksRecipe { controller, .. } | Cause::MayNotDrain { controller, .. } => format!(
            "{related} does not remove the objects of {controller}, so their finalizers can be left with no controller."
        ),
        Cause::SharedGuard(_) => {
            format!("Depends on every instance of {related}, so -target on one drains the others.")
        }
        Cause::NoSuchRelease => {
            "Has an entry in helm_releases that is no release here, so it waits for nothing.".into()
        }
        Cause::WideInModule => {
            "Cleans every namespace from inside a module, so a destroy of just that module \
             empties a cluster that stays."
                .into()
        }
        Cause::WideOnForeignCluster => {
            "Cleans every namespace of a cluster that this state does not own, so its destroy \
             empties a cluster that stays."
                .into()
        }
        Cause::LateGuard(_) | Cause::LateCleaner(_) => {
            format!("Does not run before the uninstall of {related}, so it drains too late.")
        }
        Cause::EarlyAnchor(_) => {
            format!("Can start to wait for {related} before its uninstall, and time out.")
        }
        Cause::WrongNamespace(_) => {
            format!("Names another namespace than {related} has, so it finds nothing to drain.")
        }
        Cause::HoldsNothing => "Has no steps and holds nothing, so it does nothing.".into(),
        Cause::HoldsForNobody => {
            "Has no steps and nothing depends on it, so it does nothing.".into()
        }
    }
}

fn advice(cause: &Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::AfterPools(_) => {
            "The nodes depend on it, so no added line can help: remove that dependency and check \
             again. If the nodes need it, as with a network plugin, pass --ignore with its address."
        }
        Cause::WrongNamespace(_) => "Set its namespace from the release's namespace attribute.",
        Cause::SharedGuard(_) => ONE_MODULE_EACH,
        Cause::MayNotDrain { .. } => {
            "`plan -destroy` names what the guard leaves. If all of that may go, set drain = \"all\"."
        }
        Cause::NoSuchRelease => {
            "Write it as namespace/name. If the release is installed from elsewhere, pass --ignore with this address."
        }
        Cause::HoldsNothing => "Refer to the node pools in its `holds`, or remove it.",
        Cause::HoldsForNobody => "Name it in the depends_on of your releases, or remove it.",
        Cause::Spared { lacking, .. } => match lacking {
            Consent::DeleteData => "They hold data. If it may go, set data = \"delete\".",
            Consent::AlsoDelete => {
                "Deleting them may reach outside the cluster. If they may go, name their kinds in \
                 also_delete: `plan -destroy` prints the line."
            }
        },
        Cause::WideInModule => {
            "Move it to the root module, or set namespaces. If the module only ever goes with the \
             cluster, pass --ignore with its address."
        }
        Cause::WideOnForeignCluster => {
            "Set namespaces to those of this state, or move it to the state that creates the cluster."
        }
        _ => return None,
    })
}

fn explain(doubt: Doubt, input: Input) -> &'static str {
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
        (Doubt::Targeting, _) => "A whole destroy is not affected.",
        (Doubt::WhatExists, _) => "Only the cluster shows whether there are any.",
        (Doubt::WhichCluster, Input::State) => {
            "The state does not show whether they are in the same cluster. A plan may."
        }
        (Doubt::WhichCluster, Input::Plan) => {
            "The plan does not show whether they are in the same cluster."
        }
    }
}

fn notes(report: &Report, stack: &Stack, hints: &Hints) -> Vec<String> {
    let mut notes = Vec::new();
    for (flag, patterns, role) in [
        ("--pool", &hints.pools, Role::Pool),
        ("--cluster", &hints.clusters, Role::Cluster),
    ] {
        let unused =
            |pattern: &&String| !stack.with_role(role).any(|it| matches(pattern, &it.block));
        let unused = patterns.iter().filter(unused);
        notes.extend(unused.map(|pattern| format!("{flag} {pattern} matches nothing.")));
    }
    let edits = || report.findings.iter().flat_map(|finding| &finding.edits);
    let adds = |start: &str| edits().any(|edit| edit.lines.starts_with(start));
    let from_state = report.input == Input::State;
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
            edits().any(|edit| !edit.replaces && edit.lines.starts_with("depends_on")),
            "Where a block already has a depends_on, add to its list.",
        ),
        (
            from_state && adds("variable"),
            "A state does not show which modules can take a depends_on. Check a plan for a \
             fix that may be shorter.",
        ),
        (
            from_state && inside_modules.len() > 1,
            "Where two modules have one source, add equal lines only once.",
        ),
        (
            adds("resource"),
            "A new block needs provider \"teardown\" to be connected to its releases' cluster.",
        ),
        (
            edits()
                .any(|it| it.lines.contains("recipe =") || it.lines.contains("teardown_cluster")),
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

fn addresses(resources: &[&Resource]) -> Vec<String> {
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
