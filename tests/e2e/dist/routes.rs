//! The ways to the provider that need no registry, and the move to one.

use std::fs;
use std::path::{Path, PathBuf};

use super::{ADDRESS, NAME, NewUser, VERSION, package};
use crate::support::*;

const LOCK: &str = ".terraform.lock.hcl";

fn configuration(address: &str, namespace: &str) -> String {
    format!(
        r#"terraform {{
  required_providers {{ teardown = {{ source = "{address}" }} }}
}}
resource "teardown_anchor" "this" {{
  step {{
    action     = "delete"
    kinds      = ["configmaps"]
    namespaces = ["{namespace}"]
  }}
}}
"#
    )
}

impl NewUser {
    /// A release of the user's binary, as if for two platforms.
    fn release(&self) -> Result<PathBuf> {
        let dist = self.home.join("dist");
        let other = self.home.write("other", "for another platform")?;
        let builds = [(&*platform(), &*self.binary), ("freebsd_arm", &*other)];
        package(&dist, VERSION, &builds)
            .env("ZIPOPT", "-0")
            .succeeds()?;
        Ok(dist)
    }

    /// A folder with a configuration, and perhaps another's lock file.
    fn project(&self, name: &str, locked_like: Option<&Path>) -> Result<PathBuf> {
        self.home
            .write(format!("{name}/main.tf"), configuration(ADDRESS, "a"))?;
        let folder = self.home.join(name);
        if let Some(other) = locked_like {
            fs::copy(other.join(LOCK), folder.join(LOCK))?;
        }
        Ok(folder)
    }
}

on_both_clis!(
    a_mirror_and_a_vendored_copy_share_one_lock_file,
    a_state_moves_to_a_registry_address
);

fn a_mirror_and_a_vendored_copy_share_one_lock_file(cli: Cli) -> Result<()> {
    let (user, authority) = (NewUser::download()?, Authority::new()?);
    let server = HttpsServer::of_folder(user.release()?.join("mirror"), &authority)?;
    let url = format!("https://{}/", server.address());
    let trusted = user.home.write("ca.crt", authority.pem())?;
    let settings = format!("provider_installation {{\n  network_mirror {{ url = {url:?} }}\n}}\n");
    let settings = user.home.write("mirror.tfrc", settings)?;
    let first = user.project("first", None)?;
    let through_the_mirror = |arguments: &[&str]| {
        let run = user
            .run(cli, &first, arguments)?
            .env("SSL_CERT_FILE", &trusted);
        run.env("TF_CLI_CONFIG_FILE", &settings).succeeds()
    };
    through_the_mirror(&["init"])?;
    through_the_mirror(&["validate"])?;
    let (mirror, own) = (
        format!("-net-mirror={url}"),
        format!("-platform={}", platform()),
    );
    through_the_mirror(&["providers", "lock", &mirror, &own, "-platform=freebsd_arm"])?;
    assert_eq!(
        fs::read_to_string(first.join(LOCK))?.matches("h1:").count(),
        2
    );

    let vendored = user.project("vendored", Some(&first))?;
    let install = Invocation::of(&user.binary).args(["install", "--dir", "terraform.d/plugins"]);
    install
        .env("HOME", &*user.home)
        .current_dir(&vendored)
        .succeeds()?;
    let init = user.init(cli, &vendored)?;
    assert_eq!(init.code, Some(0), "{init}");
    user.run(cli, &vendored, &["validate"])?.succeeds()?;
    assert_eq!(fs::read(vendored.join(LOCK))?, fs::read(first.join(LOCK))?);
    Ok(())
}

fn a_state_moves_to_a_registry_address(cli: Cli) -> Result<()> {
    const NEW: &str = "registry.example.test/example/teardown";
    let (user, cluster) = (NewUser::download()?, Cluster::shared()?);
    let (namespace, folder) = (cluster.namespace("moved")?, user.home.join("stack"));
    let kubeconfig = cluster.kubeconfig(cluster.provider())?;
    let run = |arguments: &[&str]| {
        let run = user.run(cli, &folder, arguments)?;
        run.env("KUBE_CONFIG_PATH", &kubeconfig).succeeds()
    };
    cluster.apply_json(&config_map(&namespace, "target", &[]))?;
    user.install()?;
    user.home
        .write("stack/main.tf", configuration(ADDRESS, &namespace))?;
    run(&["init"])?;
    run(&["apply", "-auto-approve"])?;

    let plugins = user.home.join(".terraform.d/plugins");
    fs::create_dir_all(plugins.join(NEW))?;
    Invocation::of("cp")
        .arg("-rT")
        .args([ADDRESS, NEW].map(|it| plugins.join(it)))
        .succeeds()?;
    user.home
        .write("stack/main.tf", configuration(NEW, &namespace))?;
    run(&["state", "replace-provider", "-auto-approve", ADDRESS, NEW])?;
    fs::remove_dir_all(plugins.join(ADDRESS))?;
    run(&["init"])?;
    run(&["plan", "-detailed-exitcode"])?;
    assert_eq!(cluster.names("configmaps", &namespace)?, ["target"]);
    run(&["destroy", "-auto-approve"])?;
    assert_eq!(cluster.names("configmaps", &namespace)?, [""; 0]);
    Ok(())
}

#[test]
fn one_command_changes_the_address() -> Result<()> {
    let copy = Scratch::new("address")?;
    let script = format!(
        "git ls-files -z | xargs -0 cp --parents -t \"$0\" && cd \"$0\" && git init -q && git add . &&
        make -s address ADDRESS=a.test/b/teardown && ! git grep -lF {ADDRESS} -- ':!CHANGELOG.md' ':!docs/guides/install.md' && cat provider-address"
    );
    let run = Invocation::of("sh").args(["-c", &script]).arg(&*copy);
    assert_eq!(
        run.current_dir(repository()).succeeds()?.text(),
        "a.test/b/teardown"
    );
    Ok(())
}

#[test]
fn the_ci_examples_install_only_the_zip_that_they_were_told() -> Result<()> {
    let user = NewUser::download()?;
    let zip = user
        .release()?
        .join(format!("{NAME}_{VERSION}_{}.zip", platform()));
    let sum = Invocation::of("sha256sum").arg(&zip).succeeds()?.stdout;
    let read = |file: &str| {
        let text = fs::read_to_string(repository().join("examples/ci").join(file))?;
        anyhow::Ok(serde_saphyr::from_str::<Value>(&text)?)
    };
    let (github, gitlab) = (read("github-actions.yml")?, read("gitlab-ci.yml")?);
    let lines = gitlab
        .items("/destroy/before_script")
        .iter()
        .map(|it| it.text(""));
    for script in [
        github.text("/jobs/destroy/steps/2/run"),
        &Vec::from_iter(lines).join("\n"),
    ] {
        for (sum, is_right) in [(&sum[..64], true), (&"0".repeat(64), false)] {
            let home = Scratch::new("job")?;
            let job = Invocation::of("sh")
                .args(["-ec", script])
                .current_dir(&*home);
            let job = job
                .env("HOME", &*home)
                .env("RUNNER_TEMP", &*home)
                .env("GITHUB_PATH", home.join("path"));
            let job = job.env("TEARDOWN_ZIP_URL", format!("file://{}", zip.display()));
            let output = job.env("TEARDOWN_ZIP_SHA256", sum).run()?;
            let is_installed = home.join(".terraform.d/plugins").join(ADDRESS).exists();
            assert_eq!(
                (output.code == Some(0), is_installed),
                (is_right, is_right),
                "{output}"
            );
        }
    }
    Ok(())
}
