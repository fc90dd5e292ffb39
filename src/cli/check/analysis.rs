//! Runs the rules, and finds each problem's fix.

use std::collections::HashMap;

use super::clusters::Clusters;
use super::fix::Fixer;
use super::input::InputError;
use super::node_map::NodeMap;
use super::problem::{Doubt, OrderFault, Problem};
use super::reach::Id;
use super::recipes::recipe_for;
use super::report::{CheckReport, FindingKind, Flaw, InputKind, MAX_FINDINGS_MIB, SourceEdit};
use super::stack::{Hints, Stack, StackResource, StackRole};
use super::wording::{self, addresses};
use super::{cut_offs, lifelines, placement, races, tokens};

pub fn analyse(stack: &Stack, hints: &Hints) -> Result<CheckReport, InputError> {
    let input = if stack.code.is_some() {
        InputKind::Plan
    } else {
        InputKind::State
    };
    let clusters = Clusters::new(stack);
    let mut problems = placement::find(stack, &clusters, hints);
    problems.retain(|it| !hints.ignores(&it.subject.block));
    problems.extend(races::find(stack, &clusters, hints)?);
    let mut reliances = lifelines::find(stack, &clusters);
    reliances.retain(|it| !hints.ignores(&it.on.block));
    problems.extend(cut_offs::find(stack, &clusters, &reliances, hints)?);
    problems.extend(tokens::find(stack, hints));

    let mut writer = FindingWriter {
        input,
        fixer: Fixer::new(stack),
        cleanable: cleanable(stack, &clusters),
        lifelines: reliances.iter().map(|it| it.on).collect(),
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
    let mut report = CheckReport {
        version: 1,
        input,
        pools: addresses(&clusters.node_holders()),
        checked: roles
            .filter(|role| matches!(role, StackRole::Release | StackRole::Object))
            .count(),
        findings: writer.findings,
        notes: Vec::new(),
    };
    report.notes = wording::notes(&report, stack, hints);
    Ok(report)
}

/// All the releases, if the state creates the one cluster that is in it and has no such block yet.
fn cleanable<'a>(stack: &'a Stack, clusters: &Clusters<'a>) -> Vec<&'a StackResource> {
    let releases: Vec<_> = stack.with_role(StackRole::Release).collect();
    let created = stack
        .with_role(StackRole::Cluster)
        .filter(|it| !it.block.is_data);
    let is_right = created.map(|it| it.instances.len()).sum::<usize>() == 1
        && stack.with_role(StackRole::Cleaner).next().is_none()
        && releases
            .iter()
            .all(|it| clusters.is_owned(it) == Some(true));
    if is_right { releases } else { Vec::new() }
}

/// Moving a guard or anchor into place often cures a race, so that comes first.
fn phase(problem: &Problem) -> (Option<Doubt>, u8) {
    let rank = match problem.cause {
        OrderFault::Race(_) => 1,
        OrderFault::CutOff { .. } => 2,
        OrderFault::AfterPools(_) => 3,
        OrderFault::Unguarded { .. }
        | OrderFault::LacksRecipe { .. }
        | OrderFault::MayNotDrain { .. }
        | OrderFault::Spared { .. } => 4,
        OrderFault::StaticToken(_) => 5,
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

fn has_keys(resource: &StackResource) -> bool {
    let mut keys = resource.instances.iter().filter_map(|it| it.keys.last());
    keys.any(Option::is_some)
}

struct FindingWriter<'a> {
    input: InputKind,
    fixer: Fixer<'a>,
    /// The releases that a new `teardown_cluster` would go before.
    cleanable: Vec<&'a StackResource>,
    /// What it would need in the cloud.
    lifelines: Vec<&'a StackResource>,
    /// The finding that has suggested it.
    cleaned_by: Option<String>,
    /// Each node that an edit gave an edge, with the finding that it was for.
    changed: Vec<(Id, String)>,
    /// The last place of each node in `changed`.
    last_change: NodeMap<usize>,
    findings: Vec<Flaw>,
    bytes: usize,
}

impl FindingWriter<'_> {
    fn add(&mut self, problem: &Problem) -> Result<(), InputError> {
        let subject = problem.subject;
        let mut finding = wording::describe(problem, self.input);
        match &problem.cause {
            // Lines for another cluster's pools would be worse than none.
            _ if problem.doubt == Some(Doubt::WhichCluster) => {}
            OrderFault::Race(pools) => self.order(&mut finding, subject, pools),
            OrderFault::CutOff { resources, .. } => self.order(&mut finding, subject, resources),
            OrderFault::LateGuard(release) => self.order(&mut finding, subject, &[release]),
            OrderFault::LateCleaner(releases) => self.order(&mut finding, subject, releases),
            OrderFault::EarlyAnchor(release) => self.order(&mut finding, release, &[subject]),
            OrderFault::Unguarded { .. } | OrderFault::LacksRecipe { .. }
                if !self.cleanable.is_empty() =>
            {
                finding.cured_with.clone_from(&self.cleaned_by);
                if self.cleaned_by.is_none() {
                    finding.edits = self.cleaner();
                    self.cleaned_by = Some(finding.address.clone());
                }
            }
            OrderFault::Unguarded { .. } if has_keys(subject) => {
                finding.advice = Some(wording::ONE_MODULE_EACH.into())
            }
            OrderFault::Unguarded { controller, .. } => {
                finding.edits = self.fixer.guard(subject, recipe_for(controller))
            }
            OrderFault::LacksRecipe { recipe, by, .. } if by.instances.len() > 1 => {
                finding.advice = Some(wording::give_it_the_recipe(recipe));
            }
            OrderFault::LacksRecipe { recipe, by, .. } => {
                finding.edits = vec![Fixer::recipe(by, recipe)]
            }
            cause => finding.advice = wording::advice(cause).map(str::to_owned),
        }
        // A guard that races only because its release does is no news.
        let follows_release = matches!(subject.role, StackRole::Guard | StackRole::Cleaner)
            && matches!(finding.kind, FindingKind::Race | FindingKind::CutOff);
        if !(follows_release && finding.cured_with.is_some()) {
            self.bytes += finding.bytes();
            self.findings.push(finding);
        }
        match self.bytes > MAX_FINDINGS_MIB << 20 {
            true => Err(InputError::TooManyFindings),
            false => Ok(()),
        }
    }

    fn cleaner(&mut self) -> Vec<SourceEdit> {
        let releases = self.cleanable.iter().map(|it| (it.id, ()));
        let held = self.fixer.graph().first_to_need(releases);
        let loose = self.lifelines.iter().filter(|it| held.of(it.id).is_none());
        let later = Vec::from_iter(self.cleanable.iter().chain(loose).copied());
        self.fixer.cleaner(&later)
    }

    fn order(&mut self, finding: &mut Flaw, first: &StackResource, later: &[&StackResource]) {
        match self.fixer.order(first, later) {
            None => finding.advice = Some(wording::turn_it_round(first, later)),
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
    fn cure(&self, first: &StackResource, later: &[&StackResource]) -> Option<String> {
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
}
