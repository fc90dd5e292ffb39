//! Another process's command line, with its program first. It may hold secrets.

#[cfg(target_os = "linux")]
pub fn command_line(process: u32) -> Option<Vec<String>> {
    let bytes = std::fs::read(format!("/proc/{process}/cmdline")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.split_terminator('\0').map(String::from).collect())
}

/// It is empty for a process that may not be looked at.
#[cfg(any(target_os = "macos", windows))]
pub fn command_line(process: u32) -> Option<Vec<String>> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

    let (id, mut system) = (Pid::from_u32(process), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let words = system.process(id)?.cmd().iter();
    Some(
        words
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
    )
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
pub fn command_line(_: u32) -> Option<Vec<String>> {
    None
}
