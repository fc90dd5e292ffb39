//! Each way to reach the real API server and to prove who we are.

mod kubeconfigs;
mod oidc;
mod prompts;
mod provider;
mod renewal;
mod rights;
mod routes;

use std::fs;
use std::path::PathBuf;

use crate::support::*;

const EXEC_V1: &str = "client.authentication.k8s.io/v1";

/// A namespace with a ConfigMap to remove, and a kubeconfig to bend.
struct Login {
    home: Home,
    files: Scratch,
    kubeconfig: Value,
}

at_home!(Login);

impl Login {
    fn new() -> Result<Self> {
        Self::on(Cluster::shared()?)
    }

    fn on(cluster: Cluster) -> Result<Self> {
        let kubeconfig = cluster.kubeconfig_json(cluster.provider());
        Ok(Self {
            home: Home::on(cluster, "credentials")?,
            files: Scratch::new("credentials")?,
            kubeconfig,
        })
    }

    fn user(&mut self, user: Value) -> &mut Self {
        self.kubeconfig["users"][0]["user"] = user;
        self
    }

    fn server(&mut self, field: &str, value: impl Into<Value>) -> &mut Self {
        self.kubeconfig["clusters"][0]["cluster"][field] = value.into();
        self
    }

    /// Makes the user a plugin that prints these statuses in turn, and counts its runs.
    fn plugin(&mut self, statuses: &[Value]) -> Result<&mut Self> {
        for (index, status) in statuses.iter().enumerate() {
            let credential =
                json!({ "apiVersion": EXEC_V1, "kind": "ExecCredential", "status": status });
            self.files
                .write(format!("credential-{}", index + 1), credential.to_string())?;
        }
        self.script(r#"echo "$KUBERNETES_EXEC_INFO" >>runs; cat "credential-$(grep -c . runs)""#)
    }

    fn script(&mut self, body: &str) -> Result<&mut Self> {
        self.files
            .write("plugin", format!("cd \"$FOLDER\"\n{body}"))?;
        let env = json!([{ "name": "FOLDER", "value": &*self.files }]);
        let args = [self.files.join("plugin")];
        Ok(self.user(json!({ "exec": { "apiVersion": EXEC_V1, "command": "sh", "args": args, "env": env, "provideClusterInfo": true } })))
    }

    /// What the plugin was told on each run.
    fn plugin_runs(&self) -> Result<Vec<Value>> {
        let runs = fs::read_to_string(self.files.join("runs"))?;
        Ok(runs
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?)
    }

    fn create(&self, name: &str, finalizers: &[&str]) -> Result<Value> {
        self.cluster
            .apply_json(&config_map(&self.namespace, name, finalizers))
    }

    fn kubeconfig(&self) -> Result<PathBuf> {
        self.files.write("kubeconfig", self.kubeconfig.to_string())
    }

    fn run(&self) -> Result<Invocation> {
        self.create("target", &[])?;
        let step = json!({ "action": "delete", "kinds": ["configmaps"], "namespaces": [self.namespace], "dependents": false });
        let run = Invocation::of(BINARY)
            .args(["run", "-", "--yes"])
            .env("KUBECONFIG", self.kubeconfig()?);
        Ok(run.stdin(json!({ "steps": [step] }).to_string()))
    }

    /// Requires that `run` succeeds, and that the API server took it for `user`.
    #[track_caller]
    fn deletes_as(&self, user: &str, run: Invocation) -> Result<()> {
        let deletes = || {
            anyhow::Ok(
                self.cluster
                    .requests_by(user)?
                    .iter()
                    .filter(|request| request.is_write())
                    .count(),
            )
        };
        let before = deletes()?;
        run.succeeds()?
            .omits(&[&self.cluster.provider().token, "PRIVATE KEY"]);
        assert!(self.left()?.is_empty());
        eventually("the delete is in the audit log", || Ok(deletes()? > before))
    }

    #[track_caller]
    fn deletes(&self, run: Invocation) -> Result<()> {
        self.deletes_as(&self.cluster.provider().name, run)
    }

    /// Holds a run in its wait while `meanwhile` happens. It must finish as `user`.
    fn finishes_as(&self, user: &str, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        self.create("held", &[HOLD])?;
        let mut running = self.run()?.spawn()?;
        running.until("it waits", || {
            Ok(matches!(&self.cluster.list("configmaps", &self.namespace)?[..], [held] if held.is_terminating()))
        })?;
        meanwhile()?;
        self.cluster
            .remove_finalizer(&self.cluster.list("configmaps", &self.namespace)?[0], HOLD)?;
        running.succeeds()?;
        eventually("the last read is in the audit log", || {
            Ok(self
                .cluster
                .requests_by(user)?
                .iter()
                .any(|request| request.verb == "list"))
        })
    }

    /// An anchor that deletes the ConfigMap, under a provider with these arguments.
    fn stack(&self, arguments: &str) -> Result<Stack> {
        self.stack_for(Cli::Tofu, arguments)
    }

    fn stack_for(&self, cli: Cli, arguments: &str) -> Result<Stack> {
        let stack = Stack::new(cli, BINARY)?;
        stack.write(&format!(
            r#"provider "teardown" {{
              {arguments}
            }}
            resource "teardown_anchor" "this" {{
              step {{
                action     = "delete"
                kinds      = ["configmaps"]
                namespaces = ["{}"]
                dependents = false
              }}
            }}"#,
            self.namespace
        ))?;
        self.create("target", &[])?;
        Ok(stack)
    }

    #[track_caller]
    fn provider_deletes_as(
        &self,
        user: &str,
        arguments: &str,
        variables: &[(&str, &str)],
    ) -> Result<()> {
        let stack = self.stack(arguments)?;
        let with_variables = |run: Invocation| {
            variables
                .iter()
                .fold(run, |run, (name, value)| run.env(name, value))
        };
        with_variables(stack.apply()).succeeds()?;
        self.deletes_as(user, with_variables(stack.destroy()))
    }

    fn token(&self) -> &str {
        &self.cluster.provider().token
    }
}
