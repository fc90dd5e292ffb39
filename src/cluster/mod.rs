//! Talks to the API server: credentials, identity, discovery, reads, watches and guarded writes.

mod access;
mod backend;
mod discovery;
mod error;
mod existence;
mod gzip;
mod identity;
mod in_flight;
mod items;
pub mod json_patch;
mod pace;
mod pauses;
mod pin;
mod precondition;
mod query;
mod quota;
mod read;
mod redaction;
mod request;
mod sharing;
mod startup;
mod watch;
mod write;

use std::collections::HashMap;
use std::sync::Mutex;

use teardown_connection::{Connection, Settings};
use tokio::time::Instant;

use in_flight::InFlight;

pub use backend::Backend;
pub use error::{ApiError, Trouble};
pub use existence::Existence;
pub use pauses::LONGEST_PAUSE;
pub use pin::{ClusterPin, ConnectError};
pub use precondition::{Precondition, Rereads};
pub use query::{Detail, Listed, Query};
pub use redaction::without_refusal;
pub use sharing::SharedReads;
pub use startup::still_starting;
pub use watch::Change;
pub use write::{DeleteOptions, Writer};

/// One cluster, shared by everything in the process. Reading needs nothing more; writing needs
/// the [`Writer`] that [`Cluster::verify`] gives.
pub struct Cluster {
    connection: Connection,
    in_flight: InFlight,
    quota: Option<quota::Quota>,
    discovery: tokio::sync::Mutex<discovery::Cache>,
    early_readiness: startup::EarlyReadiness,
    /// For kinds whose conversion webhook is down: the version that still answers.
    working_versions: Mutex<HashMap<String, String>>,
}

impl Cluster {
    /// Without a `concurrency`, the server's answers set the pace.
    pub fn new(settings: Settings, concurrency: Option<usize>) -> Self {
        Self {
            quota: quota::Quota::of(&settings.server()),
            connection: Connection::new(settings),
            in_flight: InFlight::new(concurrency),
            discovery: Default::default(),
            early_readiness: Default::default(),
            working_versions: Default::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        self.connection.settings()
    }

    /// Gets a credential, so that a time limit for the server need not cover a login.
    pub async fn authenticate(&self) -> Result<(), ApiError> {
        Ok(self.connection.authenticate().await?)
    }

    /// The most requests that are ever in flight. Those beyond the present limit wait their turn.
    pub fn concurrency(&self) -> usize {
        self.in_flight.highest_limit()
    }

    /// How many may be in flight now.
    pub fn pace(&self) -> usize {
        self.in_flight.limit()
    }

    pub fn has_fixed_concurrency(&self) -> bool {
        self.in_flight.is_fixed()
    }

    pub fn is_throttled(&self) -> bool {
        self.in_flight.is_throttled()
    }

    pub fn was_throttled_since(&self, then: Instant) -> bool {
        self.in_flight.was_rejected_since(then)
    }
}
