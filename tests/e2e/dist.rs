//! The release files, and a new user's way from one of them to a clean destroy.

mod routes;

use std::fs;
use std::io::{ErrorKind, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::support::*;

const NAME: &str = "terraform-provider-teardown";
const ADDRESS: &str = include_str!("../../provider-address").trim_ascii();
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn package(folder: &Path, version: &str, builds: &[(&str, &Path)]) -> Invocation {
    let builds = builds
        .iter()
        .map(|(platform, binary)| format!("{platform}={}", binary.display()));
    Invocation::of(repository().join("scripts/package.sh"))
        .arg(folder)
        .arg(version)
        .args(builds)
        .env("ALLOW_UNSIGNED", "true")
}

fn file_names(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

#[test]
fn a_release_has_the_files_that_the_registries_read() -> Result<()> {
    let scratch = Scratch::new("dist")?;
    let (binary, dist) = (scratch.write("a binary", "program")?, scratch.join("dist"));
    let builds = [("linux_arm64", &*binary), ("windows_amd64", &*binary)];
    package(&dist, "1.2.3", &builds)
        .env("ALLOW_UNSIGNED", "")
        .fails()?
        .mentions(&["must be signed"]);
    assert!(!dist.exists());
    package(&dist, "1.2.3", &builds)
        .succeeds()?
        .mentions(&["not signed"]);

    let files = [
        "SHA256SUMS",
        "linux_arm64.zip",
        "manifest.json",
        "windows_amd64.zip",
    ];
    let files = files.map(|suffix| format!("{NAME}_1.2.3_{suffix}"));
    assert_eq!(file_names(&dist)?[1..], files);
    let [sums, linux, manifest, windows] = &files;
    let run = |program: &str, arguments: [&str; 2]| {
        Invocation::of(program)
            .args(arguments)
            .current_dir(&dist)
            .succeeds()
    };
    run("sha256sum", ["--check", sums])?.mentions(&[linux, manifest, windows]);
    assert_eq!(
        run("unzip", ["-Z1", linux])?.text(),
        format!("{NAME}_v1.2.3 LICENSE")
    );
    assert_eq!(
        run("unzip", ["-Z1", windows])?.text(),
        format!("{NAME}_v1.2.3.exe LICENSE")
    );
    let manifest: Value = serde_json::from_slice(&fs::read(dist.join(manifest))?)?;
    assert_eq!(
        manifest,
        json!({ "version": 1, "metadata": { "protocol_versions": ["5.0"] } })
    );

    package(&dist, "1.2.3", &builds[..1]).succeeds()?;
    assert_eq!(
        file_names(&dist)?[1..],
        files[..3],
        "a zip that the sums do not cover was left"
    );

    package(&dist, "1.3.0", &builds).succeeds()?;
    let index: Value =
        fs::read_to_string(dist.join("mirror").join(ADDRESS).join("index.json"))?.parse()?;
    assert_eq!(index, json!({"versions": {"1.2.3": {}, "1.3.0": {}}}));

    package(&dist, "v1.2.3", &builds)
        .fails()?
        .mentions(&["VERSION", "v1.2.3"]);
    package(&dist, "1.2.3", &[("linux_x86_64", &binary)])
        .fails()?
        .mentions(&["OS_ARCH", "linux_x86_64"]);
    package(&dist, "1.2.3", &[("linux_amd64", &scratch.join("absent"))])
        .fails()?
        .mentions(&["BINARY", "absent"]);
    Ok(())
}

#[test]
fn a_key_gives_a_detached_binary_signature() -> Result<()> {
    let scratch = Scratch::new("gpg")?;
    let (binary, dist) = (scratch.write("binary", "program")?, scratch.join("dist"));
    let gpg = || {
        Invocation::of("gpg")
            .env("GNUPGHOME", &*scratch)
            .arg("--batch")
    };
    let sign = |passphrase: &str| {
        let run = package(&dist, "1.2.3", &[("linux_amd64", &binary)]).env("GNUPGHOME", &*scratch);
        run.env("GPG_FINGERPRINT", "release@example.test")
            .env("GPG_PASSPHRASE", passphrase)
    };
    // The agent ends once its folder is gone.
    scratch.write("gpg-agent.conf", "s2k-count 65536\nmax-cache-ttl 0\n")?;
    let generate = [
        "--pinentry-mode",
        "loopback",
        "--passphrase",
        "right",
        "--quick-generate-key",
    ];
    gpg()
        .args(generate)
        .args(["release@example.test", "rsa2048", "sign"])
        .succeeds()?;

    sign("wrong").fails()?;
    assert!(
        !dist.exists(),
        "a failed signature left an unsigned release"
    );

    sign("right").succeeds()?;
    let [sums, signature] =
        ["", ".sig"].map(|suffix| dist.join(format!("{NAME}_1.2.3_SHA256SUMS{suffix}")));
    gpg().arg("--verify").args([&signature, &sums]).succeeds()?;
    assert!(!fs::read(signature)?.starts_with(b"-----BEGIN"));
    Ok(())
}

/// Someone with an empty home folder and no CLI configuration.
struct NewUser {
    home: Scratch,
    binary: PathBuf,
}

impl NewUser {
    /// Fetches the zip or the binary that `TEARDOWN_TEST_PACKAGE` names, or else a zip of this build.
    fn download() -> Result<Self> {
        let home = Scratch::new("home")?;
        let download = match std::env::var_os("TEARDOWN_TEST_PACKAGE") {
            Some(path) => std::path::absolute(path)?,
            None => {
                package(&home, VERSION, &[(&platform(), Path::new(BINARY))])
                    .env("ZIPOPT", "-0")
                    .succeeds()?;
                home.join(format!("{NAME}_{VERSION}_{}.zip", platform()))
            }
        };
        let binary = home.join(format!("{NAME}_v{VERSION}"));
        if download
            .extension()
            .is_some_and(|extension| extension == "zip")
        {
            Invocation::of("unzip")
                .arg(download)
                .current_dir(&*home)
                .succeeds()?;
        } else {
            fs::copy(download, &binary)?;
        }

        // In place of the registry.
        let (version, helm) = Tools::get()?.provider("helm")?;
        for registry in ["registry.terraform.io", "registry.opentofu.org"] {
            let folder = format!(
                ".terraform.d/plugins/{registry}/hashicorp/helm/{version}/{}",
                platform()
            );
            home.script(
                format!("{folder}/terraform-provider-helm"),
                &format!("exec {helm:?} \"$@\""),
            )?;
        }
        Ok(Self { home, binary })
    }

    fn install(&self) -> Result<Output> {
        Invocation::of(&self.binary)
            .arg("install")
            .env("HOME", &*self.home)
            .succeeds()
    }

    fn run(&self, cli: Cli, folder: &Path, arguments: &[&str]) -> Result<Invocation> {
        let run = Invocation::of(Tools::get()?.program(cli.name())?)
            .args(arguments)
            .env("TF_CLI_ARGS", "-no-color");
        Ok(run.env("HOME", &*self.home).current_dir(folder))
    }

    /// A plain `init`, behind a proxy that proves that it asked no registry.
    fn init(&self, cli: Cli, folder: &Path) -> Result<Output> {
        let proxy = TcpListener::bind("127.0.0.1:0")?;
        let output = self
            .run(cli, folder, &["init"])?
            .env("HTTPS_PROXY", format!("http://{}", proxy.local_addr()?))
            .run()?;
        proxy.set_nonblocking(true)?;
        ensure!(
            proxy
                .accept()
                .is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            "init went online:\n{output}"
        );
        Ok(output)
    }
}

on_both_clis!(the_main_job_runs_from_a_package);

fn the_main_job_runs_from_a_package(cli: Cli) -> Result<()> {
    let user = NewUser::download()?;
    user.install()?;

    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("dist")?;
    let release = format!("{namespace}/operator");
    let pool = NodePool::serving(&cluster, &[&namespace])
        .managed_by_terraform()
        .start()?;
    let operator = Operator::start(&cluster, &release)?;
    let chart = operator.chart(CrdPlacement::Folder, &["a", "b"])?;
    let helm = Stack::helm_release(
        "operator",
        &release,
        &chart,
        "depends_on = [teardown_anchor.nodes]",
    );
    let main = format!(
        r#"{pool}{helm}
terraform {{
  required_providers {{
    teardown = {{ source = "{ADDRESS}" }}
  }}
}}
resource "teardown_anchor" "nodes" {{
  holds = [module.pool.id]
  step {{ helm_releases = ["{release}"] }}
}}
resource "teardown_helm_wait_guard" "operator" {{
  release   = helm_release.operator.name
  namespace = helm_release.operator.namespace
}}
"#,
        pool = pool.hcl()
    );
    user.home.write("stack/main.tf", main)?;
    let (folder, kubeconfig) = (
        user.home.join("stack"),
        cluster.kubeconfig(cluster.provider())?,
    );
    let run = |command| {
        user.run(cli, &folder, &[command, "-auto-approve"])?
            .env("KUBE_CONFIG_PATH", &kubeconfig)
            .succeeds()
    };
    let init = user.init(cli, &folder)?;
    assert_eq!(init.code, Some(0), "{init}");
    run("apply")?;
    operator.cloud.wait_for(2)?;

    // Another build of the same version, taken up as docs/guides/install.md says.
    fs::File::options()
        .append(true)
        .open(&user.binary)?
        .write_all(b"rebuilt")?;
    user.install()?;
    user.init(cli, &folder)?.error_mentions(&["checksum"]);
    let lock = fs::read_to_string(folder.join(".terraform.lock.hcl"))?;
    let others = lock
        .split_inclusive("\n}\n")
        .filter(|block| !block.contains(ADDRESS));
    user.home
        .write("stack/.terraform.lock.hcl", others.collect::<String>())?;
    let init = user.init(cli, &folder)?;
    assert_eq!(init.code, Some(0), "{init}");

    run("destroy")?;
    assert_eq!(operator.cloud.resources()?, [""; 0]);
    assert_eq!(pool.lost_pods(), [""; 0]);
    Ok(())
}
