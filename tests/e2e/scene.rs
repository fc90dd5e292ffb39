//! A namespace of ConfigMaps on the shared cluster, and a stack that tears them down.

use std::fs;

use crate::support::*;

pub struct Scene {
    pub home: Home,
    pub stack: Stack,
    reports: Scratch,
}

at_home!(Scene);

impl Scene {
    pub fn new(cli: Cli) -> Result<Self> {
        Self::at(cli, Home::on(Cluster::shared()?, "scene")?)
    }

    pub fn at(cli: Cli, home: Home) -> Result<Self> {
        Ok(Self {
            stack: stack(cli, &home.cluster)?,
            reports: Scratch::new("reports")?,
            home,
        })
    }

    /// Another stack for the same namespace, with an audit trail of its own.
    pub fn beside(&self, cli: Cli) -> Result<Self> {
        let cluster = self.cluster.with_new_provider()?;
        Self::at(
            cli,
            Home {
                cluster,
                ..self.home.clone()
            },
        )
    }

    /// Writes the configuration, with the namespace in place of `$NS`.
    pub fn write(&self, hcl: &str) -> Result<&Stack> {
        self.stack.write(&hcl.replace("$NS", &self.namespace))
    }

    pub fn apply(&self, hcl: &str) -> Result<Output> {
        self.write(hcl)?.apply().succeeds()
    }

    /// A destroy whose reports [`Scene::reports`] reads.
    pub fn destroy(&self) -> Invocation {
        self.stack
            .destroy()
            .env("TEARDOWN_REPORT_DIR", &*self.reports)
    }

    /// Starts a destroy, and returns once the ConfigMap `name` is terminating.
    pub fn destroy_until_blocked(&self, destroy: Invocation, name: &str) -> Result<Running> {
        let mut running = destroy.spawn()?;
        running.until("the delete arrives", || {
            Ok(self.get(name)?.is_terminating())
        })?;
        Ok(running)
    }

    /// Every report so far, oldest first.
    pub fn reports(&self) -> Result<Vec<Value>> {
        let mut reports = Vec::<Value>::new();
        for entry in fs::read_dir(&*self.reports)? {
            reports.push(fs::read_to_string(entry?.path())?.parse()?);
        }
        reports.sort_by_key(|report| report.text("/started_at").parse::<Timestamp>().ok());
        Ok(reports)
    }

    /// The provider's writes as sorted `verb name`, without repeats.
    pub fn writes(&self) -> Result<Vec<String>> {
        let describe = |write: &Request| {
            format!(
                "{} {}",
                write.verb,
                write.key.trim_start_matches(&self.key(""))
            )
        };
        let mut writes: Vec<_> = self.cluster.writes()?.iter().map(describe).collect();
        writes.sort();
        writes.dedup();
        Ok(writes)
    }
}

/// A block with one argument or nested block on each line.
pub fn block(head: &str, lines: &[&str]) -> String {
    format!("{head} {{\n{}\n}}\n", lines.join("\n"))
}

pub fn anchor(label: &str, lines: &[&str]) -> String {
    block(&format!(r#"resource "teardown_anchor" "{label}""#), lines)
}

pub fn guard(label: &str, lines: &[&str]) -> String {
    block(
        &format!(r#"resource "teardown_helm_wait_guard" "{label}""#),
        lines,
    )
}

/// A step on the ConfigMaps in `$NS` whose names start with `prefix`. No full name is in the
/// configuration, so one in the output came from the cluster.
pub fn step(action: &str, prefix: &str, lines: &[&str]) -> String {
    let selection = format!(
        "action = \"{action}\"\nkinds = [\"configmaps\"]\nnamespaces = [\"$NS\"]\nnames = [\"{prefix}*\"]"
    );
    block("step", &[&selection, &lines.join("\n")])
}
