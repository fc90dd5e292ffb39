//! What real nodes promise the machine, checked from outside: each test runs itself as a child that
//! starts a node and a pod, and looks at that child through `/proc`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use crate::support::*;

/// Set for the child: a file that it creates once its pod runs, and whose removal ends it.
const MARKER: &str = "TEARDOWN_TEST_NODE_MARKER";

/// What a kubelet, kube-proxy or CNI plugin changes if it can.
const SETTINGS: [&str; 11] = [
    "/proc/sys/vm/overcommit_memory",
    "/proc/sys/vm/panic_on_oom",
    "/proc/sys/kernel/panic",
    "/proc/sys/kernel/panic_on_oops",
    "/proc/sys/kernel/keys/root_maxkeys",
    "/proc/sys/kernel/keys/root_maxbytes",
    "/proc/sys/kernel/hostname",
    "/proc/sys/net/ipv4/ip_forward",
    "/proc/sys/net/netfilter/nf_conntrack_max",
    "/proc/self/net/route",
    "/proc/self/mountinfo",
];

fn settings() -> [(&'static str, Option<String>); SETTINGS.len()] {
    SETTINGS.map(|path| (path, fs::read_to_string(path).ok()))
}

#[test]
fn nothing_is_left_after_a_test_ends() -> Result<()> {
    leaves_nothing(|_, marker| Ok(fs::remove_file(marker)?))
}

#[test]
fn nothing_is_left_after_a_test_is_killed() -> Result<()> {
    leaves_nothing(|child, _| child.signal(Signal::KILL))
}

fn run_a_pod(marker: &Path) -> Result<()> {
    let cluster = Cluster::builder().for_real_nodes().start()?;
    let _pool = real::NodePool::named(&cluster, "system").start()?;
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: idle},
                spec: {containers: [{name: idle, image: 'testbed.invalid/busybox:1'}]}}";
    eventually("the pod is ready", || {
        Ok(cluster.apply(pod)?[0].has_condition("Ready"))
    })?;
    fs::write(marker, "")?;
    eventually("the parent has looked", || Ok(!marker.exists()))
}

fn leaves_nothing(end: impl FnOnce(&Running, &Path) -> Result<()>) -> Result<()> {
    if let Some(marker) = env::var_os(MARKER) {
        return run_a_pod(Path::new(&marker));
    }
    let (before, folder) = (settings(), Scratch::new("marker")?);
    let marker = folder.join("running");
    // The child has no way to install anything, so this does.
    drop(
        Cluster::builder()
            .for_real_nodes()
            .without_controller_manager()
            .start()?,
    );
    real::Image::busybox()?;
    let mut child = Invocation::of(env::current_exe()?)
        .args(["--exact", thread::current().name().context("no test name")?])
        .env(
            "XDG_CACHE_HOME",
            tools_cache().parent().context("no cache")?,
        )
        .env(MARKER, &marker);
    for (name, value) in env::vars().filter(|(name, _)| {
        ["TEARDOWN_TEST_TOOLS", "TEARDOWN_TEST_VERSIONS"].contains(&name.as_str())
    }) {
        child = child.env(name, value);
    }
    let mut child = child.spawn()?;
    child.until("the child's pod runs", || Ok(marker.exists()))?;

    let processes = descendants(child.pid());
    let named = |name: &str| {
        let found = processes
            .iter()
            .find(|process| read(process, "comm").trim() == name);
        found.with_context(|| format!("no {name} runs"))
    };
    for name in [
        "etcd",
        "kube-scheduler",
        "kubelet",
        "kube-proxy",
        "containerd",
        "sleep",
    ] {
        let namespace = fs::read_link(named(name)?.join("ns/net"))?;
        assert_ne!(namespace, fs::read_link("/proc/self/ns/net")?, "{name}");
    }
    // Nodes route everything to the control plane, which knows only nodes and their pods.
    assert_eq!(
        destinations(named("kube-apiserver")?)?,
        [[10, 77, 0, 0], [10, 78, 2, 0]]
    );
    assert_sysctls_are_read_only(named("kubelet")?);
    let cgroups = cgroups(named("kubelet")?);
    assert!(!cgroups.is_empty());
    assert_eq!(settings(), before);

    end(&child, &marker)?;
    child.wait()?;

    // A zombie has no executable.
    eventually("every process has ended", || {
        Ok(processes
            .iter()
            .all(|it| fs::read_link(it.join("exe")).is_err()))
    })?;
    eventually("every cgroup is gone", || {
        Ok(cgroups.iter().all(|it| !it.exists()))
    })?;
    assert_eq!(settings(), before);
    Ok(())
}

/// Other tests' nodes may have run before [`settings`] was first read, so this looks at the cause.
fn assert_sysctls_are_read_only(process: &Path) {
    let mounts = read(process, "mounts");
    assert!(mounts.contains(" /proc/sys proc ro,"), "{mounts}");
}

fn read(process: &Path, file: &str) -> String {
    fs::read_to_string(process.join(file)).unwrap_or_default()
}

/// The folders in `/proc` of all processes below this one.
fn descendants(pid: u32) -> Vec<PathBuf> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let children =
        entries.filter(|it| read(&it.path(), "status").contains(&format!("\nPPid:\t{pid}\n")));
    let children = children.filter_map(|it| it.file_name().to_str()?.parse().ok());
    children
        .flat_map(|child| [vec![format!("/proc/{child}").into()], descendants(child)].concat())
        .collect()
}

/// The networks that a process has a route to. A default route would be all zeros.
fn destinations(process: &Path) -> Result<Vec<[u8; 4]>> {
    let table = read(process, "net/route");
    let column = table
        .lines()
        .skip(1)
        .filter_map(|route| route.split_whitespace().nth(1));
    column
        .map(|hex| Ok(u32::from_str_radix(hex, 16)?.to_ne_bytes()))
        .collect()
}

/// In each hierarchy, the topmost cgroup that the test bed made for this process.
fn cgroups(process: &Path) -> BTreeSet<PathBuf> {
    let memberships = read(process, "cgroup");
    let paths = memberships
        .lines()
        .filter_map(|line| line.split_once(":/"))
        .map(|(_, path)| path);
    let hierarchies = fs::read_dir("/sys/fs/cgroup")
        .into_iter()
        .flatten()
        .flatten();
    let mut roots: Vec<_> = hierarchies.map(|hierarchy| hierarchy.path()).collect();
    roots.push("/sys/fs/cgroup".into());
    let is_the_nodes = |it: &&Path| {
        it.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("testbed-"))
    };
    paths
        .filter_map(|path| Path::new(path).ancestors().find(is_the_nodes))
        .flat_map(|path| roots.iter().map(move |root| root.join(path)))
        .filter(|folder| folder.exists())
        .collect()
}
