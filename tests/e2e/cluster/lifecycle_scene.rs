//! A `teardown_cluster` for one namespace of the shared cluster, and a claim that shows whether it ran.

use crate::scene::block;
use crate::support::*;

const CLAIMS: &str = "persistentvolumeclaims";
const CANARY: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: canary},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

pub const CLEAN: &str = "TEARDOWN_CLEAN";
pub const FORGET: &str = "TEARDOWN_FORGET";

/// It never reaches past the test's namespace.
pub fn cleaner(label: &str, lines: &str) -> String {
    block(
        &format!(r#"resource "teardown_cluster" "{label}""#),
        &[r#"data = "delete""#, r#"namespaces = ["$NS"]"#, lines],
    )
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Directly,
    /// `plan -out`, and then `apply` of that file with none of the plan's variables.
    SavedPlans,
    /// Every option is in `TF_CLI_ARGS` or its twin for the subcommand.
    Variables,
    Terragrunt,
}

pub struct Whole {
    pub home: Home,
    pub stack: Stack,
    way: Way,
}

at_home!(Whole);

/// An apply or a destroy that has not run yet.
pub struct Change(Invocation);

impl Change {
    pub fn with(self, variable: &str, value: &str) -> Self {
        Self(self.0.env(variable, value))
    }
}

fn quoted(flags: &[&str]) -> String {
    flags.iter().map(|flag| format!("'{flag}' ")).collect()
}

impl Whole {
    pub fn new(cli: Cli, way: Way) -> Result<Self> {
        let home = Home::on(Cluster::shared()?, "whole")?;
        let mut stack = stack(cli, &home.cluster)?;
        if way == Way::Terragrunt {
            stack = stack.under_terragrunt()?;
        }
        let this = Self { home, stack, way };
        this.plant_canary()?;
        Ok(this)
    }

    pub fn plant_canary(&self) -> Result<()> {
        self.cluster.apply_in(&self.namespace, CANARY).map(drop)
    }

    /// Runs a destroy that gets as far as the claim, and times out on it. Then there is a new one.
    pub fn fail_a_destroy(&self) -> Result<()> {
        let set = |finalizers: Value| {
            let patch = json!({ "metadata": { "finalizers": finalizers } });
            self.cluster.patch(CLAIMS, &self.key("canary"), &patch)
        };
        set(json!([HOLD]))?;
        let destroy = self.stack.destroy().env("TEARDOWN_TIMEOUT", "2s");
        destroy.fails()?.error_mentions(&["canary", HOLD]);
        set(Value::Null)?;
        self.plant_canary()
    }

    /// Writes the configuration, with the namespace in place of `$NS`. It adds a stand-in for the
    /// cluster, and a provider that is configured from that, unless `hcl` has one.
    pub fn write(&self, hcl: &str) -> Result<&Stack> {
        let mut hcl = hcl.replace("$NS", &self.namespace);
        if !hcl.contains("provider \"teardown\"") {
            hcl += r#"
resource "terraform_data" "cluster" { input = "$KUBECONFIG" }
provider "teardown" { config_path = terraform_data.cluster.output }
"#;
        }
        let kubeconfig = self.stack.kubeconfig();
        self.stack
            .write(&hcl.replace("$KUBECONFIG", &kubeconfig.to_string_lossy()))
    }

    pub fn set_up(&self, hcl: &str) -> Result<()> {
        self.write(hcl)?.apply().succeeds()?;
        self.canary_lives()
    }

    /// Makes `hcl` the source of `module.inner`, and returns the call.
    pub fn in_module(&self, hcl: &str) -> Result<String> {
        let required =
            r#"required_providers { teardown = { source = "terraform.local/local/teardown" } }"#;
        let source = block("terraform", &[required]) + &hcl.replace("$NS", &self.namespace);
        self.stack.file("inner/main.tf", &source)?;
        Ok(block(r#"module "inner""#, &[r#"source = "./inner""#]))
    }

    /// The id of the last `teardown_cluster` in the state.
    pub fn id(&self) -> Result<String> {
        let state = self.stack.state()?;
        let last = (state.items("/resources").iter())
            .filter(|resource| resource["type"] == "teardown_cluster")
            .flat_map(|resource| resource.items("/instances"))
            .next_back();
        Ok(last
            .context("none is in the state")?
            .text("/attributes/id")
            .into())
    }

    pub fn apply(&self, flags: &[&str]) -> Change {
        Change(match self.way {
            Way::SavedPlans => self.stack.plan().arg("-out=plan").args(flags),
            Way::Variables => {
                (self.stack.apply()).env("TF_CLI_ARGS", format!("-no-color {}", quoted(flags)))
            }
            _ => self.stack.apply().args(flags),
        })
    }

    pub fn destroy(&self, flags: &[&str]) -> Change {
        Change(match self.way {
            Way::SavedPlans => self
                .stack
                .plan()
                .args(["-destroy", "-out=plan"])
                .args(flags),
            Way::Variables => {
                (self.stack.apply()).env("TF_CLI_ARGS_apply", format!("-destroy {}", quoted(flags)))
            }
            _ => self.stack.destroy().args(flags),
        })
    }

    /// The change succeeds, and the provider writes nothing.
    pub fn spares(&self, change: Change) -> Result<Output> {
        let before = self.cluster.writes()?.len();
        let output = self.carry_out(change)?;
        assert_eq!(self.cluster.writes()?.len(), before, "{output}");
        self.canary_lives()?;
        Ok(output)
    }

    /// The change succeeds, and the claim is gone. Then there is a new one.
    pub fn cleans(&self, change: Change) -> Result<()> {
        let output = self.carry_out(change)?;
        assert_eq!(
            self.cluster.names(CLAIMS, &self.namespace)?,
            NOTHING,
            "{output}"
        );
        self.plant_canary()
    }

    /// The plan fails, and changes nothing.
    pub fn stops(&self, change: Change) -> Result<Output> {
        let before = (self.stack.resources()?, self.cluster.writes()?.len());
        let output = change.0.fails()?;
        assert_eq!(
            (self.stack.resources()?, self.cluster.writes()?.len()),
            before,
            "{output}"
        );
        self.canary_lives()?;
        Ok(output)
    }

    /// The plan fails, and offers both ways on. Gives the value that it prints for them.
    pub fn asks(&self, change: Change) -> Result<String> {
        let output = self.stops(change)?;
        assert_eq!(output.offered_value(CLEAN), output.offered_value(FORGET));
        Ok(output.offered_value(CLEAN))
    }

    /// Runs the `clean` that a message offers, as printed, and agrees when it asks.
    pub fn clean_as_offered(&self, message: &Output) -> Result<()> {
        let line = message.offered_command("terraform-provider-teardown");
        let line = line.replacen("terraform-provider-teardown", BINARY, 1);
        let shell = Invocation::of("sh")
            .args(["-c", &line])
            .on_terminal()
            .stdin("y\n");
        let output = shell
            .env("KUBECONFIG", self.stack.kubeconfig())
            .succeeds()?;
        assert_eq!(
            self.cluster.names(CLAIMS, &self.namespace)?,
            NOTHING,
            "{output}"
        );
        self.plant_canary()
    }

    pub fn carry_out(&self, change: Change) -> Result<Output> {
        let mut output = change.0.succeeds()?;
        if self.way == Way::SavedPlans {
            output.stdout += &self.stack.command(["apply", "plan"]).succeeds()?.stdout;
        }
        Ok(output)
    }

    pub fn canary_lives(&self) -> Result<()> {
        let claim = self.cluster.get(CLAIMS, &self.key("canary"))?;
        ensure!(
            claim.is_some_and(|it| !it.is_terminating()),
            "the claim was deleted"
        );
        Ok(())
    }
}
