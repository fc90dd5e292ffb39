//! The edges in a plan's `configuration`, which has references where a state has dependencies.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::address::{self, Module, parts};
use super::document::{Configuration, ModuleConfig};
use super::graph::{DependencyGraph, GraphNode};
use super::input::{self, InputError};
use super::known::TOKEN_TYPES;
use super::reach::Id;

/// What a plan says about the source code, and a state does not.
#[derive(Clone, Default)]
pub struct Code {
    /// The provider configuration of each block that is declared.
    pub providers: HashMap<Id, Id>,
    /// As written, for each resource and module call.
    pub depends_on: HashMap<Id, Vec<String>>,
    /// Terraform refuses `depends_on` on a call that leads to one of these.
    pub modules_with_provider_blocks: BTreeSet<Module>,
    pub modules_that_require_teardown: BTreeSet<Module>,
    /// By module address. Calls with equal sources share their files.
    pub sources: HashMap<String, String>,
    /// The name of each output that refers to one thing only, by its module and that reference
    /// without its keys.
    pub outputs: HashMap<(Module, String), String>,
    /// For each configuration of the Helm provider that shows it.
    pub logins: HashMap<Id, HelmLogin>,
}

#[derive(Clone, Copy)]
pub enum HelmLogin {
    ExpiringToken,
    Token,
    Other,
}

pub fn load(
    configuration: &Configuration,
    graph: &mut DependencyGraph,
) -> Result<Code, InputError> {
    let mut loader = Loader {
        graph,
        code: Code::default(),
    };
    for (key, provider) in &configuration.provider_config {
        loader.has_room()?;
        let module = Module::parse(&provider.module_address).ok_or(InputError::Address)?;
        let id = loader.graph.node(GraphNode::Provider(key.clone()));
        loader.link_expressions(id, &module, &provider.expressions);
        if provider
            .expressions
            .as_object()
            .is_some_and(|arguments| !arguments.is_empty())
        {
            loader
                .code
                .modules_with_provider_blocks
                .insert(module.clone());
        }
        if let Some(login) = helm_login(&provider.expressions["kubernetes"]) {
            loader.code.logins.insert(id, login);
        }
        if provider.name == "teardown" {
            loader.code.modules_that_require_teardown.insert(module);
        }
    }
    loader.module(&Module::default(), &configuration.root_module)?;
    Ok(loader.code)
}

struct Loader<'a> {
    graph: &'a mut DependencyGraph,
    code: Code,
}

impl Loader<'_> {
    fn has_room(&self) -> Result<(), InputError> {
        input::has_room(self.graph)
    }

    fn module(&mut self, module: &Module, config: &ModuleConfig) -> Result<(), InputError> {
        for resource in &config.resources {
            self.has_room()?;
            let Some((block, _)) = address::parse(module, &resource.address) else {
                continue;
            };
            let id = self.graph.node(GraphNode::Block(block));
            let provider = self
                .graph
                .node(GraphNode::Provider(resource.provider_config_key.clone()));
            self.graph.link(id, provider);
            self.code.providers.insert(id, provider);
            for expressions in [
                &resource.expressions,
                &resource.provisioners,
                &resource.count_expression,
                &resource.for_each_expression,
            ] {
                self.link_expressions(id, module, expressions);
            }
            self.link_depends_on(id, module, &resource.depends_on);
        }
        for name in config.variables.keys() {
            self.has_room()?;
            self.graph
                .node(GraphNode::Variable(module.clone(), name.clone()));
        }
        for (name, output) in &config.outputs {
            self.has_room()?;
            let id = self
                .graph
                .node(GraphNode::Output(module.clone(), name.clone()));
            self.link_expressions(id, module, &output.expression);
            self.link_depends_on(id, module, &output.depends_on);
            let references = output.expression["references"].as_array();
            let references = written_references(references.map_or(&[], Vec::as_slice));
            if let [only] = Vec::from_iter(references)[..] {
                let names: Vec<_> = parts(only).map(|part| part.name).collect();
                let key = (module.clone(), names.join("."));
                self.code.outputs.entry(key).or_insert_with(|| name.clone());
            }
        }
        for (label, call) in &config.module_calls {
            self.has_room()?;
            let child = module.child(label);
            let id = self.graph.node(GraphNode::Call(child.clone()));
            self.link_expressions(id, module, &call.count_expression);
            self.link_expressions(id, module, &call.for_each_expression);
            self.link_depends_on(id, module, &call.depends_on);
            for (name, expression) in &call.expressions {
                self.has_room()?;
                let variable = self
                    .graph
                    .node(GraphNode::Variable(child.clone(), name.clone()));
                self.link_expressions(variable, module, expression);
            }
            let base = self
                .code
                .sources
                .get(&module.to_string())
                .map_or("", String::as_str);
            let source = resolve(base, &call.source);
            self.graph.charge(source.len());
            self.code.sources.insert(child.to_string(), source);
            self.module(&child, &call.module)?;
        }
        Ok(())
    }

    fn link_depends_on(&mut self, from: Id, scope: &Module, references: &[String]) {
        for reference in references {
            self.link(from, scope, reference);
        }
        self.code.depends_on.insert(from, references.to_vec());
    }

    /// Takes one expression, or blocks of them at any depth.
    fn link_expressions(&mut self, from: Id, scope: &Module, expressions: &Value) {
        match expressions {
            Value::Array(blocks) => {
                blocks
                    .iter()
                    .for_each(|block| self.link_expressions(from, scope, block));
            }
            Value::Object(fields) => {
                for (name, value) in fields {
                    match (name.as_str(), value) {
                        ("references", Value::Array(list)) if list.iter().all(Value::is_string) => {
                            for reference in written_references(list) {
                                self.link(from, scope, reference);
                            }
                        }
                        _ => self.link_expressions(from, scope, value),
                    }
                }
            }
            _ => {}
        }
    }

    fn link(&mut self, from: Id, scope: &Module, reference: &str) {
        if self.graph.is_too_large() {
            return;
        }
        let names: Vec<&str> = parts(reference).take(3).map(|part| part.name).collect();
        let node = match names[..] {
            [
                "each" | "count" | "path" | "self" | "terraform" | "tofu",
                ..,
            ] => return,
            // Not every CLI lists ephemeral resources, so they hide edges just as locals do.
            ["local" | "ephemeral", ..] => GraphNode::Locals(scope.clone()),
            ["var", name, ..] => GraphNode::Variable(scope.clone(), name.to_owned()),
            ["module", call] => GraphNode::Whole(scope.child(call)),
            ["module", call, output] => GraphNode::Output(scope.child(call), output.to_owned()),
            _ => match address::parse(scope, reference.trim_start_matches("resource.")) {
                Some((block, _)) => GraphNode::Block(block),
                None => return,
            },
        };
        let to = self.graph.node(node);
        self.graph.link(from, to);
    }
}

/// Version 2 has a block, whose arguments show. Version 3 has an object, of which a plan shows only
/// what it refers to.
fn helm_login(kubernetes: &Value) -> Option<HelmLogin> {
    let block = kubernetes.get(0);
    let expression = match block.map(|it| it.get("token")) {
        Some(None) => return Some(HelmLogin::Other),
        Some(Some(token)) => token,
        None => kubernetes,
    };
    let references = expression["references"].as_array();
    let mut login = block.map(|_| HelmLogin::Token);
    for reference in written_references(references.map_or(&[], Vec::as_slice)) {
        let names: Vec<_> = parts(reference).map(|part| part.name).collect();
        match names[..] {
            [_, kind, _, "token" | "access_token"] if TOKEN_TYPES.contains(&kind) => {
                return Some(HelmLogin::ExpiringToken);
            }
            [.., last] if last.ends_with("token") => login = Some(HelmLogin::Token),
            _ => {}
        }
    }
    login
}

fn resolve(base: &str, source: &str) -> String {
    if !source.starts_with("./") && !source.starts_with("../") {
        return source.to_owned();
    }
    let mut path = Vec::new();
    for part in base.split('/').chain(source.split('/')) {
        match part {
            "" | "." => {}
            ".." if path.last().is_some_and(|last| *last != "..") => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path.join("/")
}

/// The JSON follows each reference with its prefixes. Taken as written, the `module.a` after
/// `module.a.out` would invent an edge to all that is in the module.
fn written_references(list: &[Value]) -> impl Iterator<Item = &str> {
    let mut previous = "";
    list.iter()
        .filter_map(Value::as_str)
        .filter(move |reference| {
            let rest = std::mem::replace(&mut previous, reference).strip_prefix(*reference);
            !rest.is_some_and(|rest| rest.starts_with(['.', '[']))
        })
}
