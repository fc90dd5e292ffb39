//! A state or a plan, reduced to its graph and the blocks that matter at destroy.

use std::collections::{BTreeMap, HashMap};

use wildmatch::WildMatch;

use super::address::{self, Block, Module};
use super::config::{self, Code};
use super::document::{ModuleValues, ResourceValues, ShownJson};
use super::graph::{DependencyGraph, GraphNode};
use super::input::{InputError, has_room};
use super::instance::Instance;
use super::known;
use super::lifeline_types::rows_for;
use super::reach::Id;

/// What the user adds to the built-in knowledge.
#[derive(clap::Args, Default)]
pub struct Hints {
    /// Also take these for node pools: a resource type or an address, with * as a wildcard
    #[arg(long = "pool", value_name = "PATTERN")]
    pub pools: Vec<String>,
    /// Also take these for clusters, so that each release is paired with its own pools
    #[arg(long = "cluster", value_name = "PATTERN")]
    pub clusters: Vec<String>,
    /// Also expect a guard for releases of this chart
    #[arg(long = "controller", value_name = "CHART")]
    pub controllers: Vec<String>,
    /// Report nothing about these: a resource type or an address, with * as a wildcard
    #[arg(long = "ignore", value_name = "PATTERN")]
    pub ignored: Vec<String>,
}

impl Hints {
    pub fn ignores(&self, block: &Block) -> bool {
        self.ignored.iter().any(|pattern| matches(pattern, block))
    }
}

pub fn matches(pattern: &str, block: &Block) -> bool {
    let pattern = WildMatch::new(pattern);
    [&block.kind, &block.local(), &block.to_string()]
        .iter()
        .any(|name| pattern.matches(name))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StackRole {
    Pool,
    Cluster,
    Release,
    Object,
    Guard,
    Anchor,
    /// A `teardown_cluster`.
    Cleaner,
    /// Any other resource or data source that grants or shows access, rights or a way out.
    Cloud,
}

pub struct StackResource {
    pub id: Id,
    pub block: Block,
    pub role: StackRole,
    /// Never empty.
    pub instances: Vec<Instance>,
}

pub struct Stack {
    pub graph: DependencyGraph,
    /// Sorted by address.
    pub resources: Vec<StackResource>,
    /// Blocks that have instances and are destroyed, whatever their type.
    pub managed: Vec<Id>,
    /// How many of those are in each module that the root calls, at any depth.
    module_sizes: HashMap<Module, usize>,
    /// `None` for a state.
    pub code: Option<Code>,
}

impl Stack {
    pub fn load(document: ShownJson, hints: &Hints) -> Result<Self, InputError> {
        let mut graph = DependencyGraph::default();
        let code = document
            .configuration
            .map(|config| config::load(&config, &mut graph))
            .transpose()?;
        let state = document
            .values
            .or(document.prior_state.and_then(|prior| prior.values));
        // Boxed, since a map of one entry has room for eleven.
        let mut blocks: BTreeMap<Block, BTreeMap<String, Box<Instance>>> = BTreeMap::new();
        let mut parsed: HashMap<String, Id> = HashMap::new();

        // The planned values come last, and so replace the recorded ones.
        for (values, recorded) in [(state, true), (document.planned_values, false)] {
            for mut resource in values.into_iter().flat_map(|it| flatten(it.root_module)) {
                let (block, keys) = parse(&resource.address)?;
                let id = graph.node(GraphNode::Block(block.clone()));
                if recorded && !block.is_data {
                    graph.mark_recorded(id);
                }
                for dependency in std::mem::take(&mut resource.depends_on).iter() {
                    let to = match parsed.get(dependency) {
                        Some(to) => *to,
                        None => {
                            let to = graph.node(GraphNode::Block(parse(dependency)?.0));
                            graph.charge(dependency.len() + 2 * size_of::<(String, Id)>());
                            parsed.insert(dependency.to_owned(), to);
                            to
                        }
                    };
                    graph.link(id, to);
                    has_room(&graph)?;
                }
                graph.charge(size_of_val(&keys[..]));
                has_room(&graph)?;
                let instance = Instance::new(resource, keys, &block.kind);
                let instances = blocks.entry(block).or_default();
                instances.insert(instance.address.clone(), instance.into());
            }
        }
        graph.settle();
        has_room(&graph)?;

        let (mut resources, mut managed) = (Vec::new(), Vec::new());
        let mut module_sizes = HashMap::new();
        for (block, instances) in blocks {
            let id = graph.node(GraphNode::Block(block.clone()));
            // A block that has left the configuration has nowhere to take a fix.
            if code
                .as_ref()
                .is_some_and(|code| !code.providers.contains_key(&id))
            {
                continue;
            }
            managed.extend((!block.is_data).then_some(id));
            if !block.is_data && block.module.depth() > 0 {
                *module_sizes.entry(block.module.ancestor(1)).or_default() += 1;
            }
            if let Some(role) = role(&block, hints) {
                let instances = instances.into_values().map(|it| *it).collect();
                resources.push(StackResource {
                    id,
                    block,
                    role,
                    instances,
                });
            }
        }
        Ok(Self {
            graph,
            resources,
            managed,
            module_sizes,
            code,
        })
    }

    pub fn with_role(&self, role: StackRole) -> impl Iterator<Item = &StackResource> {
        self.resources
            .iter()
            .filter(move |resource| resource.role == role)
    }

    /// Whether it is in a module whose destroy takes another block too.
    pub fn shares_a_module(&self, resource: &StackResource) -> bool {
        let module = &resource.block.module;
        let size = || self.module_sizes.get(&module.ancestor(1));
        module.depth() > 0 && size().is_some_and(|it| *it > 1)
    }

    pub fn provider_of(&self, resource: &StackResource) -> Option<Id> {
        self.code.as_ref()?.providers.get(&resource.id).copied()
    }
}

impl StackResource {
    /// The instances of one of our resources that are not switched off.
    pub fn enabled(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| instance.enabled)
    }

    pub fn has_steps(&self) -> bool {
        self.enabled().any(|instance| !instance.steps.is_empty())
    }
}

fn parse(text: &str) -> Result<(Block, address::Keys), InputError> {
    address::parse(&Module::default(), text).ok_or(InputError::Address)
}

fn flatten(root: ModuleValues) -> impl Iterator<Item = ResourceValues> {
    let mut modules = vec![root];
    let lists = std::iter::from_fn(move || {
        let module = modules.pop()?;
        modules.extend(module.child_modules);
        Some(module.resources)
    });
    lists.flatten()
}

fn role(block: &Block, hints: &Hints) -> Option<StackRole> {
    let named = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, block));
    let is_cloud = |kind| known::TOKEN_TYPES.contains(&kind) || rows_for(kind).next().is_some();
    Some(match block.kind.as_str() {
        _ if !block.is_data && named(&hints.pools) => StackRole::Pool,
        kind if known::CLUSTER_TYPES.contains(&kind) || named(&hints.clusters) => {
            StackRole::Cluster
        }
        kind if block.is_data => return is_cloud(kind).then_some(StackRole::Cloud),
        kind if known::POOL_TYPES.contains(&kind) => StackRole::Pool,
        "helm_release" => StackRole::Release,
        "teardown_helm_wait_guard" | "helm_wait_guard" => StackRole::Guard,
        "teardown_anchor" => StackRole::Anchor,
        "teardown_cluster" => StackRole::Cleaner,
        kind if known::OBJECT_PREFIXES
            .iter()
            .any(|start| kind.starts_with(start)) =>
        {
            StackRole::Object
        }
        kind if is_cloud(kind) => StackRole::Cloud,
        _ => return None,
    })
}
