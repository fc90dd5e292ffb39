//! Which cloud resources serve the cluster, by the chains in `lifeline_types`.

use std::collections::{HashMap, HashSet};

use super::cloud_attributes::CloudAttributes;
use super::clusters::Clusters;
use super::known::{CLOUD_CONTROLLERS, CONTROLLER_WORDS};
use super::lifeline_types::{ChainPlace, Lifeline, LifelineType, rows_for};
use super::node_map::NodeMap;
use super::problem::Doubt;
use super::reach::Id;
use super::stack::{Stack, StackResource, StackRole};

/// One reason to keep a resource.
#[derive(Clone, Copy)]
pub struct Reliance<'a> {
    pub on: &'a StackResource,
    pub lifeline: Lifeline,
    /// Its word in `CLOUD_CONTROLLERS`, if it serves one of those.
    pub controller: Option<&'static str>,
    /// What shows the cluster that it serves.
    pub origin: &'a StackResource,
    pub doubt: Option<Doubt>,
}

/// An instance, with a row that applies to it.
struct ChainPart<'a> {
    resource: &'a StackResource,
    values: &'a CloudAttributes,
    row: &'static LifelineType,
}

impl<'a> ChainPart<'a> {
    fn start(&self, controller: Option<&'static str>, doubt: Option<Doubt>) -> Reliance<'a> {
        Reliance {
            on: self.resource,
            lifeline: self.row.lifeline,
            controller,
            origin: self.resource,
            doubt,
        }
    }

    fn is_known(&self) -> bool {
        self.row.named_by.iter().any(|path| self.values.knows(path))
    }
}

pub fn find<'a>(stack: &'a Stack, clusters: &Clusters<'a>) -> Vec<Reliance<'a>> {
    let parts = parts(stack, clusters);
    let starter = ChainStarter {
        stack,
        managed: NodeMap::new(&stack.graph, stack.managed.iter().map(|id| (*id, *id))),
        node_holders: clusters.node_holders(),
    };
    let mut found = follow(&parts, clusters, |part| starter.starts(part));
    if !found.iter().any(|it| it.lifeline == Lifeline::Access) {
        let doors = parts.iter().filter(|it| it.row.place == ChainPlace::Door);
        found.extend(doors.map(|it| it.start(None, Some(Doubt::WhoRuns))));
    }
    found.retain(|it| !it.on.block.is_data);
    // The instances of a block mostly give the same reason.
    let mut seen = HashSet::new();
    found.retain(|it| {
        let homes = clusters.homes(it.origin);
        seen.insert((it.on.id, it.lifeline, it.controller, it.doubt, homes))
    });
    found
}

fn parts<'a>(stack: &'a Stack, clusters: &Clusters<'a>) -> Vec<ChainPart<'a>> {
    let mut parts = Vec::new();
    for resource in &stack.resources {
        let instances = resource.instances.iter().filter(|instance| {
            let cluster = instance.cluster.as_deref();
            !cluster.is_some_and(|name| clusters.is_elsewhere(name))
        });
        for row in rows_for(&resource.block.kind) {
            let all = instances.clone().map(|instance| &instance.cloud);
            let passing = all.filter(|values| row.tests.iter().all(|test| values.pass(test)));
            parts.extend(passing.map(|values| ChainPart {
                resource,
                values,
                row,
            }));
        }
    }
    parts
}

/// Every part that is needed, as a start or because a chain leads to it.
fn follow<'a>(
    parts: &[ChainPart<'a>],
    clusters: &Clusters<'a>,
    starts: impl Fn(&ChainPart<'a>) -> Vec<Reliance<'a>>,
) -> Vec<Reliance<'a>> {
    let mut named: HashMap<_, Vec<_>> = HashMap::new();
    let mut open = Vec::new();
    for part in parts {
        if matches!(part.row.place, ChainPlace::Link | ChainPlace::Door) {
            for name in part.values.names(part.row.named_by) {
                let key = (part.row.lifeline, name);
                named.entry(key).or_default().push(part);
            }
        }
        open.extend(starts(part).into_iter().map(|start| (part, start)));
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some((part, reliance)) = open.pop() {
        use ChainPlace::{Door, Link, Workload};
        if matches!(part.row.place, Workload | Link | Door) {
            found.push(reliance);
        }
        let names = part.values.names(part.row.leads_to).into_iter();
        for name in names.chain(part.row.implies.map(str::to_owned)) {
            let Some((key, links)) = named.get_key_value(&(reliance.lifeline, name)) else {
                continue;
            };
            let homes = clusters.homes(reliance.origin);
            if !seen.insert((key, reliance.controller, reliance.doubt, homes)) {
                continue;
            }
            for link in links {
                let mut next = reliance;
                next.on = link.resource;
                // One caller may have a way into several clusters.
                if next.lifeline == Lifeline::Access {
                    next.origin = link.resource;
                }
                open.push((link, next));
            }
        }
    }
    found
}

struct ChainStarter<'a> {
    stack: &'a Stack,
    managed: NodeMap<Id>,
    node_holders: Vec<&'a StackResource>,
}

impl<'a> ChainStarter<'a> {
    fn starts(&self, part: &ChainPart<'a>) -> Vec<Reliance<'a>> {
        let ChainPart { resource, row, .. } = *part;
        let has_nodes = matches!(resource.role, StackRole::Pool | StackRole::Cluster);
        let holds_nodes = || self.node_holders.iter().any(|it| it.id == resource.id);
        match (row.place, row.lifeline) {
            (ChainPlace::Caller, _) => vec![part.start(None, None)],
            (ChainPlace::Nodes, _) if !has_nodes => Vec::new(),
            (ChainPlace::NodesIfNoPool, _) if !holds_nodes() => Vec::new(),
            (ChainPlace::Nodes | ChainPlace::NodesIfNoPool, lifeline) => {
                let doubt = (lifeline == Lifeline::Controller).then_some(Doubt::WhatItUses);
                vec![part.start(None, doubt)]
            }
            _ if !part.is_known() => self.guesses(part),
            (ChainPlace::Workload, _) => {
                let texts = row.named_by.iter().flat_map(|it| part.values.texts(it));
                let text = Vec::from_iter(texts).join(" ");
                let known = cloud_controllers(&text).map(|it| part.start(Some(it), None));
                let known = Vec::from_iter(known);
                let words = hyphenated(&text);
                if known.is_empty() && CONTROLLER_WORDS.iter().any(|it| has_word(&words, it)) {
                    return vec![part.start(None, Some(Doubt::WhatItUses))];
                }
                known
            }
            (ChainPlace::Link | ChainPlace::Door, _) => Vec::new(),
        }
    }

    /// Before an apply there are no ids to follow, only addresses and edges.
    fn guesses(&self, part: &ChainPart<'a>) -> Vec<Reliance<'a>> {
        let (graph, doubt) = (&self.stack.graph, Some(Doubt::WhatItUses));
        match part.row.lifeline {
            Lifeline::Access => Vec::new(),
            Lifeline::Controller => cloud_controllers(&part.resource.block.to_string())
                .map(|it| part.start(Some(it), doubt))
                .collect(),
            Lifeline::Egress => {
                let network = graph.possible_needs(part.resource.id);
                let shares_it = |holder: &&&StackResource| {
                    let needs = graph.needs(holder.id);
                    self.managed.within(&needs).any(|id| network.has(id))
                };
                let holders = self.node_holders.iter().filter(shares_it);
                let from = |origin: &&'a StackResource| Reliance {
                    origin,
                    ..part.start(None, doubt)
                };
                holders.map(from).collect()
            }
        }
    }
}

/// Those that a chart, a service account or an address is named after.
pub fn cloud_controllers(text: &str) -> impl Iterator<Item = &'static str> + use<> {
    let words = hyphenated(text);
    let all = CLOUD_CONTROLLERS.iter().map(|(word, _)| *word);
    all.filter(move |word| has_word(&words, word))
}

fn hyphenated(text: &str) -> String {
    format!(" {text} ")
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "-")
}

fn has_word(hyphenated: &str, word: &str) -> bool {
    hyphenated.contains(&format!("-{word}-"))
}
