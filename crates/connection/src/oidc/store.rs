//! The kubeconfig file that holds a login's tokens, and that other programs use too.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use teardown_support::retry::Backoff;
use tempfile::{NamedTempFile, TempPath};
use tokio::time::Instant;

use super::edit;
use crate::error::RefreshError;
use crate::kubeconfig::Kubeconfig;
use crate::profile::{Login, Tokens};
use crate::source::Sourced;

/// kubectl holds its lock for one write, so an older one was left by a crash.
const KUBECTL_LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Store<'a> {
    login: &'a Login,
}

impl<'a> Store<'a> {
    pub fn new(login: &'a Login) -> Self {
        Self { login }
    }

    /// The tokens as they are now, unless they have come to be another issuer's.
    pub fn tokens(&self) -> Result<Tokens, RefreshError> {
        let Login {
            file,
            user,
            issuer,
            client_id,
            ..
        } = self.login;
        if !file.is_file() {
            return Err(RefreshError::ReadOnly(io::Error::other(
                "it is not a regular file",
            )));
        }
        let now = Kubeconfig::read(&Sourced::new(vec![file.clone()], ""));
        let now = now
            .ok()
            .flatten()
            .and_then(|config| config.oidc_login(user));
        now.filter(|now| now.issuer == *issuer && now.client_id == *client_id)
            .map(|now| now.tokens)
            .ok_or(RefreshError::Gone)
    }

    /// Makes our processes refresh one at a time, where a folder can be locked. kubectl's own lock
    /// is not held this long: kubectl does not wait for it, and would lose the tokens that it got.
    pub async fn take_turn(&self, patience: Duration) -> Option<File> {
        let folder = File::open(self.login.file.canonicalize().ok()?.parent()?).ok()?;
        let is_busy = || matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        wait_while(is_busy, patience).await;
        Some(folder)
    }

    /// All of [`Self::save`] but the last step, to be run before a refresh token is spent.
    pub fn rehearse(&self, old: &Tokens) -> io::Result<()> {
        let path = self.login.file.canonicalize()?;
        if path.metadata()?.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        File::options().write(true).open(&path)?;
        let new = Tokens {
            id: Some("id".into()),
            refresh: "refresh".into(),
        };
        draft(&path, &edited(&path, old, &new)?).map(drop)
    }

    pub async fn save(&self, old: &Tokens, new: &Tokens) -> io::Result<()> {
        let _lock = self.lock_as_kubectl().await;
        let path = self.login.file.canonicalize()?;
        let content = edited(&path, old, new)?;
        let replaced = draft(&path, &content).and_then(|draft| {
            keep_owner(&path, draft.as_file())?;
            Ok(draft.persist(&path).is_ok())
        });
        match replaced {
            Ok(true) => Ok(()),
            // A write in place could fail too, and leave half a file.
            Err(error) if error.kind() != ErrorKind::PermissionDenied => Err(error),
            // Another user's file, or one that is mounted by itself, cannot be replaced.
            _ => fs::write(&path, content),
        }
    }

    /// `None` if it cannot be had: the new tokens must be saved all the same.
    async fn lock_as_kubectl(&self) -> Option<TempPath> {
        let path = std::path::absolute(&self.login.file)
            .ok()?
            .with_added_extension("lock");
        let mut is_ours = false;
        let is_busy = || {
            let created = File::create_new(&path);
            is_ours = created.is_ok();
            created.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        };
        wait_while(is_busy, KUBECTL_LOCK_PATIENCE).await;
        is_ours.then(|| TempPath::try_from_path(path).ok())?
    }
}

async fn wait_while(mut is_busy: impl FnMut() -> bool, patience: Duration) {
    let (give_up, mut backoff) = (Instant::now() + patience, Backoff::default());
    while is_busy() && Instant::now() < give_up {
        backoff.pause().await;
    }
}

fn edited(path: &Path, old: &Tokens, new: &Tokens) -> io::Result<Vec<u8>> {
    edit::with_tokens(&fs::read(path)?, old, new)
        .ok_or_else(|| io::Error::other("its tokens cannot be replaced without changing more"))
}

/// A file that can take the place of `path` in one step.
fn draft(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft
        .as_file()
        .set_permissions(path.metadata()?.permissions())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

#[cfg(unix)]
fn keep_owner(path: &Path, draft: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let original = path.metadata()?;
    fchown(draft, Some(original.uid()), Some(original.gid()))
}

/// A new file would get its folder's access list, which may let more users read the tokens.
#[cfg(not(unix))]
fn keep_owner(_: &Path, _: &File) -> io::Result<()> {
    Err(ErrorKind::PermissionDenied.into())
}
