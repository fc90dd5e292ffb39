//! One real node: its configuration and its processes.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::cgroup::Cgroups;
use super::{GATEWAY, Image, packages};
use crate::control_plane::API_PORT;
use crate::process::Process;
use crate::{Cluster, Object, Scratch, Tools, eventually_within, seconds};

/// Waits to be moved into the node's cgroups, which the cgroup namespace then takes as its root.
const ENTER: &str = r#"read -r _ && exec 3</proc/self/ns/net &&
  exec unshare --net --pid --fork --mount --mount-proc --uts --ipc --cgroup sh init.sh "$@""#;

/// Dropping it is a power cut: nothing on the node gets to shut down.
pub struct Node {
    init: Process,
    _cgroups: Cgroups,
    folder: Scratch,
}

impl Node {
    /// Returns once pods can be scheduled on it.
    pub fn start(cluster: &Cluster, name: &str, labels: &str, images: &[Image]) -> Result<Self> {
        let network = cluster.plane().network.as_ref();
        let network = network.context("real nodes need Cluster::builder().for_real_nodes()")?;
        let (host, runtime, folder) = (
            network.next_host(),
            packages::runtime()?,
            Scratch::new(name)?,
        );
        let mut kubeconfig = cluster.kubeconfig_json(&cluster.plane().user("node"));
        kubeconfig["clusters"][0]["cluster"]["server"] =
            json!(format!("https://{GATEWAY}:{API_PORT}"));
        for (file, content) in [
            ("init.sh", include_str!("init.sh").to_owned()),
            ("kubeconfig", kubeconfig.to_string()),
            ("kubelet.json", kubelet().to_string()),
            ("kube-proxy.json", kube_proxy().to_string()),
            ("containerd.toml", containerd(&runtime, &folder)?),
            ("cni/pods.conflist", pod_network(host).to_string()),
        ] {
            folder.write(file, content)?;
        }

        let mut path = vec![runtime.join("usr/bin"), runtime.join("usr/sbin")];
        path.extend(
            Tools::get()?
                .program("kubelet")?
                .parent()
                .map(Path::to_owned),
        );
        path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let libraries = runtime.join(format!("usr/lib/{}-linux-gnu", env::consts::ARCH));
        let log = File::create(folder.join("init.log"))?;
        let mut command = network.command("sh");
        command
            .args(["-c", ENTER, "sh", name, &host.to_string()])
            .args(images.iter().map(Image::archive))
            .current_dir(&*folder)
            .env_clear()
            .env("PATH", env::join_paths(path)?)
            .env("LD_LIBRARY_PATH", libraries)
            .env("NODE_LABELS", labels)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log);
        let cgroups = Cgroups::new(name)?;
        let mut init = Process::spawn(&mut command)?;
        cgroups.add(&init.child)?;
        writeln!(init.child.stdin.take().context("no pipe")?)?;

        let mut node = Self {
            init,
            _cgroups: cgroups,
            folder,
        };
        let waited = eventually_within(seconds(180), &format!("{name} is ready"), || {
            let schedulable =
                |it: Value| it.has_condition("Ready") && it.items("/spec/taints").is_empty();
            Ok(node.has_ended()? || cluster.get("nodes", name)?.is_some_and(schedulable))
        });
        ensure!(
            waited.is_ok() && !node.has_ended()?,
            "{name} did not start ({waited:?}):\n{}",
            node.log_tails()
        );
        Ok(node)
    }

    fn has_ended(&mut self) -> Result<bool> {
        Ok(self.init.child.try_wait()?.is_some())
    }

    fn log_tails(&self) -> String {
        let tail = |file| {
            let log = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            format!(
                "{file}:\n{}\n",
                lines[lines.len().saturating_sub(10)..].join("\n")
            )
        };
        ["init.log", "log/containerd.log", "log/kubelet.log"]
            .map(tail)
            .concat()
    }
}

fn kubelet() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        // Only the cluster's own network reaches its port.
        "authentication": { "anonymous": { "enabled": true }, "webhook": { "enabled": false } },
        "authorization": { "mode": "AlwaysAllow" },
        "cgroupDriver": "cgroupfs",
        "failSwapOn": false,
        "resolvConf": "",
        "makeIPTablesUtilChains": false,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "nodeLeaseDurationSeconds": 16,
        "nodeStatusUpdateFrequency": "4s",
        // By default a pod waits a minute for a changed Secret, such as its webhook's certificate.
        "syncFrequency": "3s",
        // The machine's disk and memory are not the node's to manage.
        "localStorageCapacityIsolation": false,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": { "memory.available": "0%" },
        "oomScoreAdj": 0,
        // Lets it start in a sandbox that denies it the kernel's log or higher limits.
        "featureGates": { "KubeletInUserNamespace": true },
    })
}

fn kube_proxy() -> Value {
    json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": { "kubeconfig": "kubeconfig" },
        "mode": "nftables",
        "clusterCIDR": "10.78.0.0/16",
        "oomScoreAdj": 0,
        // Zero leaves the machine's connection tracking alone.
        "conntrack": { "maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s" },
    })
}

fn containerd(runtime: &Path, folder: &Path) -> Result<String> {
    let (pause, plugins, networks) = (
        Image::busybox()?,
        runtime.join("usr/lib/cni"),
        folder.join("cni"),
    );
    Ok(format!(
        r#"version = 2
# The first would create /opt/containerd, and the second would load a kernel module.
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{ bin_dir = {plugins:?}, conf_dir = {networks:?} }}
"#
    ))
}

fn pod_network(host: u8) -> Value {
    let ipam = json!({ "type": "host-local", "subnet": format!("10.78.{host}.0/24") });
    let bridge =
        json!({ "type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": ipam });
    json!({ "cniVersion": "0.4.0", "name": "pods", "plugins": [bridge] })
}
