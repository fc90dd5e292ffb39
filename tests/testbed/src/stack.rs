//! A Terraform working folder, and the CLI that runs in it.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::object::split_key;
use crate::tools::{TERRAGRUNT, platform};
use crate::{Chart, Cluster, Invocation, Object, Scratch, Tools, repository};

/// Which program runs a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    /// OpenTofu.
    Tofu,
    /// Terraform.
    Terraform,
}

impl Cli {
    /// The executable's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tofu => "tofu",
            Self::Terraform => "terraform",
        }
    }
}

/// A root module in a temporary folder. Providers come only from a filesystem mirror.
pub struct Stack {
    program: PathBuf,
    terragrunt: Option<PathBuf>,
    root: Scratch,
    folder: PathBuf,
    cluster: Option<Cluster>,
    /// Every configuration so far: a provider stays required while the state may need it.
    history: RefCell<String>,
    initialised_for: Cell<Option<[bool; 4]>>,
}

impl Stack {
    /// An empty stack. `provider` is the built `terraform-provider-teardown`.
    pub fn new(cli: Cli, provider: impl AsRef<Path>) -> Result<Self> {
        let (tools, root) = (Tools::get()?, Scratch::new("stack")?);
        let script = format!(
            "echo $$ >>{:?}\nexec {:?} \"$@\"",
            root.join("provider-pids"),
            provider.as_ref()
        );
        mirror(&root, publisher(), "teardown", "0.1.0", &script)?;
        for name in ["helm", "kubernetes"] {
            mirror_hashicorp(&root, tools, name)?;
        }
        let path = root.join("mirror");
        root.write(
            "cli.tfrc",
            format!("provider_installation {{\n  filesystem_mirror {{ path = {path:?} }}\n}}\n"),
        )?;
        let folder = root.join("stack");
        fs::create_dir(&folder)?;
        Ok(Self {
            program: tools.program(cli.name())?,
            terragrunt: None,
            root,
            folder,
            cluster: None,
            history: RefCell::default(),
            initialised_for: Cell::new(None),
        })
    }

    /// Lets `init` find the provider `hashicorp/<name>` of `tools` too.
    pub fn offer_provider(&self, tools: &Tools, name: &str) -> Result<()> {
        mirror_hashicorp(&self.root, tools, name)
    }

    /// Makes [`Stack::write`] configure providers for this cluster: `teardown` as its provider
    /// identity, through [`Stack::kubeconfig`], and the others as `admin`.
    pub fn on(mut self, cluster: &Cluster) -> Result<Self> {
        self.root.write(
            "kubeconfig",
            cluster.kubeconfig_json(cluster.provider()).to_string(),
        )?;
        self.cluster = Some(cluster.clone());
        Ok(self)
    }

    /// Makes every command go through Terragrunt, which runs the CLI in a copy of the folder.
    pub fn under_terragrunt(mut self) -> Result<Self> {
        self.terragrunt = Some(Tools::with(&TERRAGRUNT)?.program("terragrunt")?);
        let state = self.folder.join("terraform.tfstate");
        self.file("terragrunt.hcl", "")?;
        self.file(
            "backend.tf",
            &format!("terraform {{\n  backend \"local\" {{ path = {state:?} }}\n}}\n"),
        )?;
        Ok(self)
    }

    /// The file that the `teardown` provider reads. A test may rewrite it.
    pub fn kubeconfig(&self) -> PathBuf {
        self.root.join("kubeconfig")
    }

    /// The CLI configuration that points `init` at the mirror.
    pub(crate) fn cli_config(&self) -> PathBuf {
        self.root.join("cli.tfrc")
    }

    /// The root module's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Replaces the configuration with `hcl`, and runs `init` if that is needed. It adds
    /// `required_providers`, and a block for each provider that `hcl` uses and does not configure.
    pub fn write(&self, hcl: &str) -> Result<&Self> {
        let mut history = self.history.borrow_mut();
        history.push_str(hcl);
        let needs = ["teardown", "\"helm_release\"", "\"kubernetes_", "module \""]
            .map(|word| uses(&history, word));
        let (mut required, mut blocks) = (String::new(), String::new());
        for (name, _) in ["teardown", "helm", "kubernetes"]
            .into_iter()
            .zip(needs)
            .filter(|(_, needed)| *needed)
        {
            let namespace = if name == "teardown" {
                publisher()
            } else {
                "hashicorp"
            };
            required += &format!("    {name} = {{ source = \"{namespace}/{name}\" }}\n");
            if !hcl.contains(&format!("provider \"{name}\"")) {
                blocks += &self.provider_block(name)?;
            }
        }
        self.file(
            "providers.tf",
            &format!("terraform {{\n  required_providers {{\n{required}  }}\n}}\n{blocks}"),
        )?;
        self.file("main.tf", hcl)?;
        if self.initialised_for.replace(Some(needs)) != Some(needs) {
            self.init().succeeds()?;
        }
        Ok(self)
    }

    fn provider_block(&self, name: &str) -> Result<String> {
        let Some(cluster) = &self.cluster else {
            return Ok(String::new());
        };
        let path = if name == "teardown" {
            self.kubeconfig()
        } else {
            cluster.kubeconfig(&cluster.admin())?
        };
        Ok(match name {
            "helm" => format!(
                "provider \"helm\" {{\n  kubernetes = {{\n    config_path = {path:?}\n  }}\n}}\n"
            ),
            _ => format!("provider \"{name}\" {{\n  config_path = {path:?}\n}}\n"),
        })
    }

    /// Writes a file in the root module as it is, but for the Helm provider's syntax. Follow it
    /// with [`Stack::init`] where that is needed.
    pub fn file(&self, name: &str, content: &str) -> Result<PathBuf> {
        self.root
            .write(self.folder.join(name), for_helm_provider(content)?)
    }

    /// Makes a copy of `examples/<name>` the root module, sets its variables, and runs `init`.
    /// `examples` and `modules` are copied whole, so relative paths work.
    pub fn example(mut self, name: &str, variables: &Value) -> Result<Self> {
        self.folder = self.copy_examples()?.join("examples").join(name);
        self.file("terraform.tfvars.json", &variables.to_string())?;
        self.init().succeeds()?;
        Ok(self)
    }

    /// Copies `examples` and `modules`, and returns the folder that has the copies.
    pub fn copy_examples(&self) -> Result<&Path> {
        for tree in ["examples", "modules"] {
            if repository().join(tree).exists() {
                self.copy(Path::new(tree))?;
            }
        }
        Ok(&self.root)
    }

    fn copy(&self, relative: &Path) -> Result<()> {
        for entry in fs::read_dir(repository().join(relative))? {
            let entry = entry?;
            let (path, name) = (
                relative.join(entry.file_name()),
                entry.file_name().to_string_lossy().into_owned(),
            );
            if name.starts_with(".terraform") || name.contains(".tfstate") {
                continue;
            } else if entry.path().is_dir() {
                self.copy(&path)?;
            } else if name.ends_with(".tf") {
                self.root
                    .write(path, for_helm_provider(&fs::read_to_string(entry.path())?)?)?;
            } else {
                self.root.write(path, fs::read(entry.path())?)?;
            }
        }
        Ok(())
    }

    /// A block `helm_release.<label>` for the release `namespace/name`, with `extra` arguments.
    /// Unless they say otherwise, Helm does not wait: its polls take 2 s each.
    pub fn helm_release(label: &str, release: &str, chart: &Chart, extra: &str) -> String {
        let (namespace, name) = split_key(release);
        let wait = if extra
            .lines()
            .any(|line| line.trim_start().starts_with("wait "))
        {
            ""
        } else {
            "wait = false"
        };
        format!(
            "resource \"helm_release\" \"{label}\" {{\n  name = \"{name}\"\n  namespace = \"{namespace}\"\n  \
             chart = \"{chart}\"\n  disable_openapi_validation = true\n  {wait}\n  {extra}\n}}\n"
        )
    }

    /// Any subcommand, without colour or prompts.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Invocation {
        let program = match &self.terragrunt {
            None => Invocation::of(&self.program),
            // Its provider cache would be in the home folder, which lasts for one command.
            Some(terragrunt) => Invocation::of(terragrunt)
                .args(["run", "--non-interactive", "--no-auto-provider-cache-dir"])
                .args(["--no-color", "--tf-forward-stdout", "--tf-path"])
                .arg(&self.program)
                .arg("--"),
        };
        self.in_folder(program.args(arguments))
    }

    /// A script that ends at its first failure, and has the CLI's path in `$CLI`.
    pub fn shell(&self, script: &str) -> Invocation {
        self.in_folder(
            Invocation::of("sh")
                .args(["-ec", script])
                .env("CLI", &self.program),
        )
    }

    fn in_folder(&self, invocation: Invocation) -> Invocation {
        invocation
            .current_dir(&self.folder)
            .env("TF_CLI_CONFIG_FILE", self.cli_config())
            .env("TF_CLI_ARGS", "-no-color")
            .env("TF_INPUT", "0")
            .env("TF_IN_AUTOMATION", "1")
    }

    /// `init`.
    pub fn init(&self) -> Invocation {
        self.command(["init"])
    }

    /// `plan`.
    pub fn plan(&self) -> Invocation {
        self.command(["plan"])
    }

    /// `apply -auto-approve`.
    pub fn apply(&self) -> Invocation {
        self.command(["apply", "-auto-approve"])
    }

    /// `destroy -auto-approve`.
    pub fn destroy(&self) -> Invocation {
        self.command(["destroy", "-auto-approve"])
    }

    /// The state file.
    pub fn state(&self) -> Result<Value> {
        let path = self.folder.join("terraform.tfstate");
        let text = if path.exists() {
            fs::read_to_string(path)?
        } else {
            String::new()
        };
        Ok(if text.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&text)?
        })
    }

    /// The sorted addresses, without instance keys, of the managed resources in the state.
    pub fn resources(&self) -> Result<Vec<String>> {
        let state = self.state()?;
        let managed = state
            .items("/resources")
            .iter()
            .filter(|r| r["mode"] == "managed" && !r.items("/instances").is_empty());
        let mut addresses: Vec<_> = managed.map(address).collect();
        addresses.sort();
        Ok(addresses)
    }

    /// The attributes in the state of the first instance at `address`, or null.
    pub fn attributes(&self, wanted: &str) -> Result<Value> {
        let state = self.state()?;
        let resource = state
            .items("/resources")
            .iter()
            .find(|resource| address(resource) == wanted);
        Ok(resource
            .map(|resource| resource["instances"][0]["attributes"].clone())
            .unwrap_or_default())
    }

    /// The ids of the `teardown` provider processes of this stack that are still running.
    pub fn provider_processes(&self) -> Result<Vec<u32>> {
        let pids = fs::read_to_string(self.root.join("provider-pids"))?;
        // A zombie has no executable.
        let running = pids
            .lines()
            .filter(|pid| fs::read_link(format!("/proc/{pid}/exe")).is_ok());
        Ok(running.map(str::parse).collect::<Result<_, _>>()?)
    }
}

/// The CLIs hash each provider on every run, so the mirror holds scripts that exec them.
fn mirror(root: &Scratch, source: &str, name: &str, version: &str, script: &str) -> Result<()> {
    let folder = format!("mirror/{source}/{name}/{version}/{}", platform());
    root.script(
        format!("{folder}/terraform-provider-{name}_v{version}"),
        script,
    )?;
    Ok(())
}

fn mirror_hashicorp(root: &Scratch, tools: &Tools, name: &str) -> Result<()> {
    let (version, executable) = tools.provider(name)?;
    let script = format!("exec {executable:?} \"$@\"");
    [
        "registry.terraform.io/hashicorp",
        "registry.opentofu.org/hashicorp",
    ]
    .into_iter()
    .try_for_each(|source| mirror(root, source, name, &version, &script))
}

fn address(resource: &Value) -> String {
    let address = ["/module", "/type", "/name"]
        .map(|part| resource.text(part))
        .join(".");
    address.trim_start_matches('.').to_owned()
}

/// Whether `hcl` has `word` where it names a type or a provider. A path may hold "teardown" too.
fn uses(hcl: &str, word: &str) -> bool {
    match word {
        "teardown" => ["\"teardown_", "\"teardown\"", "= teardown"]
            .iter()
            .any(|form| hcl.contains(form)),
        _ => hcl.contains(word),
    }
}

/// Configurations are written for Helm provider 3. Version 2 takes its connection as a block.
fn for_helm_provider(hcl: &str) -> Result<String> {
    let old = Tools::get()?.provider("helm")?.0.starts_with("2.");
    Ok(if old {
        hcl.replace(
            "kubernetes = {\n    config_path",
            "kubernetes {\n    config_path",
        )
    } else {
        hcl.to_owned()
    })
}

/// The provider's address, less its last part.
fn publisher() -> &'static str {
    include_str!("../../../provider-address")
        .trim()
        .trim_end_matches("/teardown")
}
