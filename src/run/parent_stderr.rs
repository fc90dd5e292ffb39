//! The standard error of Terraform or OpenTofu, which send a provider's own to their log only.

pub(super) use platform::{note_parent, path};

#[cfg(target_os = "linux")]
mod platform {
    use std::os::unix::process::parent_id;
    use std::path::PathBuf;
    use std::sync::LazyLock;
    use std::{fs, io};

    static PARENT: LazyLock<u32> = LazyLock::new(parent_id);

    /// An orphan gets another parent, whose output is none of its business.
    pub fn note_parent() {
        LazyLock::force(&PARENT);
    }

    /// A socket has this path too, and cannot be opened.
    pub fn path() -> io::Result<PathBuf> {
        let parent = *PARENT;
        if parent != parent_id() {
            return Err(io::Error::other("the CLI has ended"));
        }
        let path = PathBuf::from(format!("/proc/{parent}/fd/2"));
        // Opened again, a file has an offset of its own, and the CLI would write over our lines.
        if fs::metadata(&path)?.is_file() && !appends(parent)? {
            return Err(io::Error::other(
                "standard error is a file that was opened with > and not with >>",
            ));
        }
        Ok(path)
    }

    fn appends(process: u32) -> io::Result<bool> {
        let info = fs::read_to_string(format!("/proc/{process}/fdinfo/2"))?;
        let flags = info.lines().find_map(|it| it.strip_prefix("flags:"));
        let flags = flags.and_then(|it| u32::from_str_radix(it.trim(), 8).ok());
        Ok(flags.is_some_and(|it| it & rustix::fs::OFlags::APPEND.bits() != 0))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::PathBuf;

    pub fn note_parent() {}

    pub fn path() -> io::Result<PathBuf> {
        Err(io::Error::other("stderr can be reached only on Linux"))
    }
}
