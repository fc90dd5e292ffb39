//! Processes on Windows. An orphan keeps its parent's id there, and a new process may get that id at once.

use std::path::{Path, PathBuf};

use winsafe::guard::CloseHandleGuard;
use winsafe::{HPROCESS, HPROCESSLIST, SysResult, co};

/// While it is held, no other process gets its id.
struct Process {
    id: u32,
    /// A date, in units of 100 ns.
    started: u64,
    handle: CloseHandleGuard<HPROCESS>,
}

impl Process {
    fn open(id: u32) -> SysResult<Self> {
        let rights = co::PROCESS::QUERY_LIMITED_INFORMATION | co::PROCESS::SYNCHRONIZE;
        let handle = HPROCESS::OpenProcess(rights, false, id)?;
        let started = handle.GetProcessTimes()?.0.into();
        Ok(Self {
            id,
            started,
            handle,
        })
    }

    fn has_ended(&self) -> bool {
        self.handle.WaitForSingleObject(Some(0)) == Ok(co::WAIT::OBJECT_0)
    }

    /// One that started later only has the id of the real parent.
    fn may_be_parent_of(&self, child: &Self) -> bool {
        self.started > 0 && self.started <= child.started
    }

    fn parent(&self) -> Option<Self> {
        let (_, id) = lineage().into_iter().find(|(id, _)| *id == self.id)?;
        Self::open(id).ok().filter(|it| it.may_be_parent_of(self))
    }

    fn children(&self) -> Vec<Self> {
        let listed = || {
            let all = lineage().into_iter();
            all.filter_map(|(id, parent)| (parent == self.id && id != self.id).then_some(id))
        };
        let opened: Vec<_> = listed().filter_map(|id| Self::open(id).ok()).collect();
        // An id may have passed to another process before it was opened.
        let still_listed: Vec<_> = listed().collect();
        let is_child = |it: &Self| still_listed.contains(&it.id) && self.may_be_parent_of(it);
        opened.into_iter().filter(is_child).collect()
    }

    /// The parent goes first, so that it starts no more.
    fn kill_family(&self) {
        if let Ok(handle) = HPROCESS::OpenProcess(co::PROCESS::TERMINATE, false, self.id) {
            let _ = handle.TerminateProcess(1);
        }
        self.children().iter().for_each(Self::kill_family);
    }
}

/// The id of each process, and of the one that started it.
fn lineage() -> Vec<(u32, u32)> {
    let Ok(mut list) = HPROCESSLIST::CreateToolhelp32Snapshot(co::TH32CS::SNAPPROCESS, None) else {
        return Vec::new();
    };
    list.iter_processes()
        .flatten()
        .map(|it| (it.th32ProcessID, it.th32ParentProcessID))
        .collect()
}

/// The process that started this one, if it can be looked at.
pub struct Parent(Option<Process>);

impl Parent {
    pub fn find() -> Self {
        let this = Process::open(std::process::id());
        Self(this.ok().and_then(|it| it.parent()))
    }

    pub fn is_gone(&self) -> bool {
        self.0.as_ref().is_some_and(Process::has_ended)
    }

    pub fn id(&self) -> Option<u32> {
        self.0.as_ref().map(|process| process.id)
    }
}

/// Names the machine on which a process id has its meaning. WSL has the same name and other ids.
pub fn host() -> String {
    format!("{}.windows", hostname())
}

pub fn hostname() -> String {
    winsafe::GetComputerName().unwrap_or_default()
}

/// True if in doubt.
pub fn is_running(id: u32) -> bool {
    match Process::open(id) {
        Ok(process) => !process.has_ended(),
        // That is the answer for an id that no process has.
        Err(error) => id == 0 || error != co::ERROR::INVALID_PARAMETER,
    }
}

/// Like kubectl, it tries each extension in `PATHEXT`, so `gcloud` finds `gcloud.cmd`.
pub fn program(command: &Path) -> PathBuf {
    which::which(command).unwrap_or_else(|_| command.to_owned())
}

/// Kills a child whose handle the caller holds, with its descendants. It misses those whose parent has ended.
pub fn kill_family(child: u32) {
    if let Ok(child) = Process::open(child) {
        child.kill_family();
    }
}
