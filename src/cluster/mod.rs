//! Talks to the API server: credentials, identity, discovery, reads, watches and guarded writes.

mod access;
mod backend;
pub mod connection;
mod discovery;
mod error;
mod identity;
mod items;
mod pauses;
mod read;
mod redaction;
mod request;
mod retry;
mod sharing;
mod startup;
mod watch;
mod write;

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::Semaphore;

pub use backend::Backend;
use connection::{Connection, Settings};
pub use error::{ApiError, Trouble};
pub use identity::{ClusterPin, ConnectError};
pub use read::{Detail, Listed, Query};
pub(crate) use redaction::without_refusal;
pub use retry::Backoff;
pub(crate) use retry::retry;
pub(crate) use sharing::SharedReads;
pub(crate) use startup::still_starting;
pub use watch::Change;
pub use write::{DeleteOptions, Writer};

/// One cluster, shared by everything in the process. Reading needs nothing more; writing needs
/// the [`Writer`] that [`Cluster::verify`] gives.
pub struct Cluster {
    connection: Connection,
    concurrency: usize,
    in_flight: Semaphore,
    pauses: pauses::Pauses,
    discovery: tokio::sync::Mutex<discovery::Cache>,
    /// For kinds whose conversion webhook is down: the version that still answers.
    working_versions: Mutex<HashMap<String, String>>,
}

impl Cluster {
    pub fn new(settings: Settings, concurrency: usize) -> Self {
        Self {
            connection: Connection::new(settings),
            concurrency,
            in_flight: Semaphore::new(concurrency),
            pauses: Default::default(),
            discovery: Default::default(),
            working_versions: Default::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        self.connection.settings()
    }

    /// Gets a credential, so that a time limit for the server need not cover a login.
    pub(crate) async fn authenticate(&self) -> Result<(), ApiError> {
        Ok(self.connection.authenticate().await?)
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }
}
