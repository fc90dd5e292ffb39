//! The lines that add a missing edge or guard.
//!
//! Each fix goes into a copy of the graph, so that the fixes together make no cycle, and none
//! repeats what an earlier one has done.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use teardown_support::hcl;

use super::address::{Block, Module};
use super::graph::{DependencyGraph, GraphNode};
use super::reach::Id;
use super::report::{Addition, SourceEdit};
use super::stack::{Stack, StackResource, StackRole};
use crate::cli::install::cli_config::SOURCE;

const GUARD: &str = "teardown_helm_wait_guard";

pub struct Fixer<'a> {
    stack: &'a Stack,
    graph: DependencyGraph,
    /// Each `depends_on` as it now stands, as far as it is known.
    depends_on: HashMap<Id, Vec<String>>,
    /// The outputs and variables that were added, by their module and what they lead to.
    relays: HashMap<(Module, Id), String>,
    requiring_teardown: BTreeSet<Module>,
    infrastructure: Id,
    /// The number that each wanted name got last.
    numbers: HashMap<GraphNode, usize>,
    edits: Vec<SourceEdit>,
}

/// Something to depend on, and how the module in hand spells it.
struct Target {
    id: Id,
    reference: String,
}

impl<'a> Fixer<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let code = stack.code.clone().unwrap_or_default();
        let ours = [StackRole::Guard, StackRole::Anchor, StackRole::Cleaner]
            .into_iter()
            .flat_map(|role| stack.with_role(role));
        let mut requiring_teardown = code.modules_that_require_teardown;
        requiring_teardown.extend(ours.map(|resource| resource.block.module.clone()));
        let mut graph = stack.graph.clone();
        let infrastructure = graph.node(GraphNode::Infrastructure);
        let nodes = stack
            .with_role(StackRole::Pool)
            .chain(stack.with_role(StackRole::Cluster));
        for resource in nodes.filter(|it| !it.block.is_data) {
            graph.link(infrastructure, resource.id);
        }
        Self {
            stack,
            graph,
            infrastructure,
            numbers: HashMap::new(),
            depends_on: code.depends_on,
            relays: HashMap::new(),
            requiring_teardown,
            edits: Vec::new(),
        }
    }

    pub fn graph(&self) -> &DependencyGraph {
        &self.graph
    }

    /// Makes `first` go before each of `later`, and returns the edits with the nodes that they
    /// change. `None` if one of `later` depends on `first`, so that any edge would be a cycle.
    pub fn order(
        &mut self,
        first: &StackResource,
        later: &[&StackResource],
    ) -> Option<(Vec<SourceEdit>, Vec<Id>)> {
        if later
            .iter()
            .any(|resource| self.graph.leads(resource.id, first.id))
        {
            return None;
        }
        let mut added: BTreeMap<Id, (SourceEdit, Vec<String>)> = BTreeMap::new();
        for resource in later {
            if self.graph.leads(first.id, resource.id) {
                continue;
            }
            let depth = first.block.module.shared_depth(&resource.block.module);
            let call = self.callable(first, depth, resource);
            let holder = call
                .clone()
                .map_or(first.id, |call| self.graph.node(GraphNode::Call(call)));
            let mut target = self.expose(resource, depth, holder);
            let place = match &call {
                Some(call) => in_call(call),
                None => {
                    target = self.pass_down(target, resource, depth, &first.block.module);
                    in_resource(&first.block)
                }
            };
            self.graph.link(holder, target.id);
            added
                .entry(holder)
                .or_insert((place, Vec::new()))
                .1
                .push(target.reference);
        }
        let holders = added.keys().copied().collect();
        for (holder, (place, references)) in added {
            let list = self.depends_on.entry(holder).or_default();
            // A state does not show the list, so replacing it would drop what is there.
            if self.stack.code.is_none() {
                list.clear();
            }
            let replaces = !list.is_empty();
            list.extend(references);
            self.edits.push(SourceEdit {
                lines: depends_on(list),
                replaces,
                adds: Addition::DependsOn,
                ..place
            });
        }
        Some((std::mem::take(&mut self.edits), holders))
    }

    /// The call below `depth` that leads to `first`, if `depends_on` may go there. That is one
    /// line for all in the module, and leaves the module's own source alone.
    fn callable(
        &mut self,
        first: &StackResource,
        depth: usize,
        later: &StackResource,
    ) -> Option<Module> {
        let call = first.block.module.ancestor(depth + 1);
        if call.depth() == depth {
            return None;
        }
        let allowed = match &self.stack.code {
            Some(code) => !code
                .modules_with_provider_blocks
                .range(&call..)
                .next()
                .is_some_and(|it| call.contains(it)),
            // A state shows no provider blocks, but a call with count or for_each has none.
            None => first
                .instances
                .iter()
                .any(|it| it.keys[..=depth].iter().any(Option::is_some)),
        };
        // An edge meant for releases must not reorder the pools, nor come round to `later`.
        let id = self.graph.node(GraphNode::Call(call.clone()));
        let is_harmless =
            || !self.graph.needs(self.infrastructure).has(id) && !self.graph.leads(later.id, id);
        (allowed && is_harmless()).then_some(call)
    }

    /// Names `resource` in its ancestor module at `depth`: as itself, as the whole module that
    /// holds it, or through new outputs where the whole module needs `holder`.
    fn expose(&mut self, resource: &StackResource, depth: usize, holder: Id) -> Target {
        let home = &resource.block.module;
        let mut target = Target {
            id: resource.id,
            reference: resource.block.local(),
        };
        if home.depth() == depth {
            return target;
        }
        let call = home.ancestor(depth + 1);
        let whole = self.graph.node(GraphNode::Whole(call.clone()));
        if !self.graph.leads(whole, holder) {
            return Target {
                id: whole,
                reference: format!("module.{}", call.label()),
            };
        }
        for level in (depth + 1..=home.depth()).rev() {
            let module = home.ancestor(level);
            let (id, name, is_new) = self.relay(&module, &target, resource, GraphNode::Output);
            if is_new {
                let body = format!("value      = true\ndepends_on = [{}]", target.reference);
                self.edits.push(in_module(
                    &module,
                    block(&format!("output \"{name}\""), &body),
                ));
            }
            // Without a key this would mean the whole module. Any key gives the same edge.
            let key = resource
                .instances
                .iter()
                .find_map(|it| it.keys[level - 1].as_ref());
            let key = key.map(|key| format!("[{key}]")).unwrap_or_default();
            target = Target {
                id,
                reference: format!("module.{}{key}.{name}", module.label()),
            };
        }
        target
    }

    /// Carries `target` from the module at `depth` down into `home`, through new variables.
    fn pass_down(
        &mut self,
        mut target: Target,
        to: &StackResource,
        depth: usize,
        home: &Module,
    ) -> Target {
        for level in depth + 1..=home.depth() {
            let module = home.ancestor(level);
            let (id, name, is_new) = self.relay(&module, &target, to, GraphNode::Variable);
            if is_new {
                let lines = format!("{name} = {}", target.reference);
                self.edits.push(SourceEdit {
                    lines,
                    ..in_call(&module)
                });
                let variable = block(&format!("variable \"{name}\""), "default = null");
                self.edits.push(SourceEdit {
                    adds: Addition::Variable,
                    ..in_module(&module, variable)
                });
            }
            target = Target {
                id,
                reference: format!("var.{name}"),
            };
        }
        target
    }

    /// Finds or adds the output or variable of `module` that leads to `target`.
    fn relay(
        &mut self,
        module: &Module,
        target: &Target,
        to: &StackResource,
        node: fn(Module, String) -> GraphNode,
    ) -> (Id, String, bool) {
        let key = (module.clone(), target.id);
        let known = self.relays.get(&key).cloned();
        let is_new = known.is_none();
        let name = known.unwrap_or_else(|| {
            self.free_name(&format!("keep_{}", to.block.name), |name| {
                node(module.clone(), name)
            })
        });
        let id = self.graph.node(node(module.clone(), name.clone()));
        self.graph.link(id, target.id);
        self.relays.insert(key, name.clone());
        (id, name, is_new)
    }

    /// A guard beside its release, which has no `count` or `for_each`.
    pub fn guard(&mut self, release: &StackResource, recipe: Option<&str>) -> Vec<SourceEdit> {
        let module = &release.block.module;
        let node = |name| {
            GraphNode::Block(Block {
                kind: GUARD.into(),
                name,
                ..release.block.clone()
            })
        };
        let name = self.free_name(&release.block.name, node);
        self.graph.node(node(name.clone()));

        let source = release.block.local();
        let steps = recipe.map(step).unwrap_or_default();
        let body = format!("release   = {source}.name\nnamespace = {source}.namespace\n{steps}");
        let adds = recipe.map_or(Addition::Guard, |_| Addition::ResourceThatDeletes);
        self.with_its_provider(
            module,
            adds,
            block(&format!("resource \"{GUARD}\" \"{name}\""), &body),
        )
    }

    /// One block in the root module, which goes before all of `later`.
    pub fn cleaner(&mut self, later: &[&StackResource]) -> Vec<SourceEdit> {
        let in_the_root = |it: &&StackResource| match it.block.module.depth() {
            0 => it.block.local(),
            _ => it.block.module.ancestor(1).to_string(),
        };
        let references: BTreeSet<_> = later.iter().map(in_the_root).collect();
        let edges = depends_on(&Vec::from_iter(references));
        let data = "data       = \"delete\" # or \"keep\", which leaves claims and databases";
        let mut clusters = self.stack.with_role(StackRole::Cluster);
        let holds = match clusters
            .find(|it| !it.block.is_data)
            .and_then(|it| self.id_of(it))
        {
            Some(id) => {
                format!("holds      = [{id}] # a plan that replaces the cluster then stops")
            }
            None => "holds      = [] # add the cluster's id, so that a plan that replaces it stops"
                .into(),
        };
        let block = block(
            "resource \"teardown_cluster\" \"this\"",
            &format!("{data}\n{holds}\n{edges}"),
        );
        self.with_its_provider(&Module::default(), Addition::ResourceThatDeletes, block)
    }

    /// How the root module can refer to the id of a resource that has one instance.
    fn id_of(&self, resource: &StackResource) -> Option<String> {
        let (home, local) = (&resource.block.module, resource.block.local());
        let key = resource.instances.first()?.keys.first()?;
        // The block's own `count` may be lowered to 0, and an index would then fail.
        let select = |name: &str, attribute: &str| match key {
            Some(_) => format!("for it in {name} : it.{attribute}"),
            None => format!("{name}.{attribute}"),
        };
        if home.depth() == 0 {
            return Some(select(&local, "id"));
        }
        let outputs = &self.stack.code.as_ref()?.outputs;
        let own = |attribute| outputs.get(&(home.clone(), format!("{local}.{attribute}")));
        let mut output = own("id").or_else(|| own("arn"))?;
        for depth in (1..home.depth()).rev() {
            let reference = format!("module.{}.{output}", home.ancestor(depth + 1).label());
            output = outputs.get(&(home.ancestor(depth), reference))?;
        }
        Some(select(&home.ancestor(1).to_string(), output))
    }

    pub fn recipe(by: &StackResource, recipe: &str) -> SourceEdit {
        SourceEdit {
            lines: step(recipe),
            adds: Addition::Recipe,
            ..in_resource(&by.block)
        }
    }

    fn with_its_provider(
        &mut self,
        module: &Module,
        adds: Addition,
        block: String,
    ) -> Vec<SourceEdit> {
        let mut edits = vec![SourceEdit {
            adds,
            ..in_module(module, block)
        }];
        if self.requiring_teardown.insert(module.clone()) {
            let entry = format!("teardown = {{ source = \"{SOURCE}\" }}");
            edits.push(SourceEdit {
                block: Some("required_providers".into()),
                ..in_module(module, entry)
            });
        }
        edits
    }

    fn free_name(&mut self, wanted: &str, node: impl Fn(String) -> GraphNode) -> String {
        let mut name = wanted.to_owned();
        let number = self.numbers.entry(node(name.clone())).or_insert(1);
        while self.graph.contains(&node(name.clone())) {
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

fn block(header: &str, body: &str) -> String {
    hcl::block(header, body).trim_end().to_owned()
}

fn step(recipe: &str) -> String {
    let warning = "# deletes in every namespace, unless you add `namespaces`";
    block(
        "step",
        &format!("recipe = {} {warning}", hcl::literal(recipe)),
    )
}

fn depends_on(references: &[String]) -> String {
    let one_line = format!("depends_on = [{}]", references.join(", "));
    if one_line.len() <= 72 || references.len() == 1 {
        return one_line;
    }
    format!("depends_on = [\n  {},\n]", references.join(",\n  "))
}

fn in_module(module: &Module, lines: String) -> SourceEdit {
    SourceEdit {
        module: module.to_string(),
        block: None,
        replaces: false,
        adds: Addition::Other,
        lines,
    }
}

fn in_call(call: &Module) -> SourceEdit {
    let block = Some(format!("module \"{}\"", call.label()));
    SourceEdit {
        block,
        ..in_module(&call.parent().unwrap_or_default(), String::new())
    }
}

fn in_resource(resource: &Block) -> SourceEdit {
    let block = Some(format!(
        "resource \"{}\" \"{}\"",
        resource.kind, resource.name
    ));
    SourceEdit {
        block,
        ..in_module(&resource.module, String::new())
    }
}
