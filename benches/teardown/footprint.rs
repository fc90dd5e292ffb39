//! What the provider costs by being there: its start, its connections and its state.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use base64::prelude::*;
use flate2::Compression;
use flate2::read::GzEncoder;
use testbed::*;

use crate::measure::*;

const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);

pub fn start(binary: &Path) -> Result<()> {
    let helm = Tools::get()?.provider("helm")?.1;
    row(
        "start to handshake, memory, binary",
        &start_of(binary)?,
        &format!("Helm provider {}", start_of(&helm)?),
    );
    Ok(())
}

fn start_of(binary: &Path) -> Result<String> {
    let (certificate, sockets) = (Authority::new()?.pem(), Scratch::new("sockets")?);
    let mut memory = 0;
    let time = median_of(21, || {
        let mut command = Command::new(binary);
        command.env_clear().envs([
            COOKIE,
            ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
            ("PLUGIN_CLIENT_CERT", &certificate),
        ]);
        command
            .env("TMPDIR", &*sockets)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let began = Instant::now();
        let mut child = command.spawn()?;
        let mut handshake = String::new();
        let read =
            BufReader::new(child.stdout.as_mut().context("no output")?).read_line(&mut handshake);
        let elapsed = began.elapsed();
        memory = memory.max(peak_memory(child.id()).unwrap_or_default());
        child.kill()?;
        child.wait()?;
        ensure!(
            read.is_ok() && handshake.contains("|grpc|"),
            "no handshake: {handshake}"
        );
        Ok(elapsed)
    })?;
    Ok(format!(
        "{}, {}, {}",
        show(time),
        megabytes(memory),
        megabytes(binary.metadata()?.len())
    ))
}

fn install(
    cluster: &Cluster,
    namespace: &str,
    release: &str,
    objects: usize,
    flags: &[&str],
) -> Result<Output> {
    let template = format!(
        "{{{{- range until {objects} }}}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {release}-{{{{ . | toString | sha256sum | trunc 8 }}}}\n{{{{- end }}}}\n"
    );
    let chart = Chart::new()?.file("templates/all.yaml", template)?;
    cluster
        .tool("helm")?
        .args(["install", release, "-n", namespace])
        .args(flags)
        .arg(chart.path())
        .succeeds()
}

pub fn sharing(binary: &Path) -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let (namespace, scratch) = (cluster.namespace("bench")?, Scratch::new("exec")?);
    (0..10).try_for_each(|index| {
        install(&cluster, &namespace, &format!("r{index}"), 1, &[]).map(drop)
    })?;
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": cluster.provider().token}});
    let runs = scratch.write("runs", "")?;
    let plugin = scratch.script(
        "plugin",
        &format!("echo >> {}\necho '{credential}'", runs.display()),
    )?;
    let proxy = TunnelProxy::start(&cluster, None)?;
    let stack = Stack::new(Cli::Tofu, binary)?;
    stack.write(&format!(
        r#"provider "teardown" {{
             host                   = {:?}
             cluster_ca_certificate = {:?}
             proxy_url              = "http://{}"
             exec {{
               api_version = "client.authentication.k8s.io/v1"
               command     = {plugin:?}
             }}
           }}
           resource "teardown_anchor" "it" {{
             count = 10
             step {{
               action     = "delete"
               kinds      = ["configmaps"]
               namespaces = ["{namespace}"]
               names      = ["r${{count.index}}-*"]
             }}
           }}
           resource "teardown_helm_wait_guard" "it" {{
             count     = 10
             release   = "r${{count.index}}"
             namespace = "{namespace}"
           }}"#,
        cluster.url(),
        cluster.authority().pem(),
        proxy.address(),
    ))?;
    stack.apply().succeeds()?;
    stack.plan().args(["-destroy", "-out=plan"]).succeeds()?;
    let counts = || {
        let discoveries = cluster
            .requests()?
            .iter()
            .filter(|it| it.uri == "/apis" && it.status == 200)
            .count();
        Ok::<_, anyhow::Error>([
            discoveries,
            std::fs::read(&runs)?.len(),
            proxy.targets().len(),
        ])
    };
    let before = counts()?;
    let elapsed = stack.apply().arg("plan").succeeds()?.elapsed;
    let after = counts()?;
    let [discoveries, logins, connections] = [0, 1, 2].map(|index| after[index] - before[index]);
    let ours = format!(
        "{}; discovery downloads: {discoveries}, exec plugin runs: {logins}, connections: {connections}",
        show(elapsed)
    );
    row("applying the destroy of 20 guards and anchors", &ours, "");
    Ok(())
}

pub fn state_size(binary: &Path) -> Result<()> {
    let cluster = quiet_cluster([])?;
    let namespace = cluster.namespace("bench")?;
    // Only the record matters, and Helm would send all 5,000 objects at once.
    let release = install(
        &cluster,
        &namespace,
        "large",
        5000,
        &["--dry-run=client", "--output=json"],
    )?
    .stdout;
    let mut packed = Vec::new();
    GzEncoder::new(release.as_bytes(), Compression::fast()).read_to_end(&mut packed)?;
    let labels = json!({"owner": "helm", "name": "large", "version": "1"});
    cluster.create(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "sh.helm.release.v1.large.v1", "namespace": namespace, "labels": labels},
        "stringData": {"release": BASE64_STANDARD.encode(packed)},
    }))?;
    let stack = Stack::new(Cli::Tofu, binary)?.on(&cluster)?;
    stack.write(&format!("resource \"teardown_anchor\" \"it\" {{\n step {{\n helm_releases = [\"{namespace}/large\"]\n }}\n}}"))?;
    stack.apply().succeeds()?;
    let bytes = stack.state()?.to_string().len();
    ensure!(bytes > 5000, "the inventory was not captured");
    row(
        "state for a release of 5000 objects with random names",
        &format!("{} kB", bytes / 1000),
        "",
    );
    Ok(())
}
