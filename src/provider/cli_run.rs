//! Which run of Terraform or OpenTofu started this process.

/// The same in every provider process of one command, and in no other. Nothing where the system
/// does not tell.
#[cfg(target_os = "linux")]
pub(super) fn identify() -> Option<String> {
    /// Counted from the field after the command's name. See proc_pid_stat(5).
    const START_TIME: usize = 19;
    let parent = std::os::unix::process::parent_id();
    let stat = std::fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(START_TIME)?;
    // Containers on one machine count their processes apart.
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let container = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let run = serde_json::json!([boot, container.to_string_lossy(), parent, started]);
    Some(crate::plan::keys::digest(&run))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn identify() -> Option<String> {
    None
}
