//! `helm`.

use std::fmt::{Debug, Display};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use teardown::cluster::{ApiError, Cluster, Writer};
use teardown::helm::inventory::{Belonging, Inventory};
use teardown::helm::manifest::{DefinedKind, Manifested};
use teardown::helm::readiness::{Finding, ReadyError};
use teardown::helm::record::{RecordError, Release, Status};
use teardown::helm::storage::StorageError;
use teardown::helm::{inventory, manifest, readiness, record, storage};
use teardown::plan::duration::Span;
use teardown::plan::labels::LabelSelector;
use teardown::plan::names::NamespacedName;
use teardown::plan::object::{Fetched, Metadata, Owner};
use teardown::plan::problem::Invalid;

structs! {
    Manifested { group: String, kind: String, namespace: String, name: String, kept: bool,
        selector: Option<LabelSelector>, defines: Option<DefinedKind> }
    DefinedKind { group: String, plural: String }
    Finding { subject: String, why: String }
    Release { status: Status, objects: Vec<Manifested>, static_crds: Vec<DefinedKind>, failed_hooks: Vec<String> }
}

enums! {
    Belonging { Owned, Claimed, Kept, Unrelated }
    ReadyError { Failed { status: Status, failed_hooks: Vec<String> }, TimedOut { waited: Span,
        findings: Vec<Finding> }, Forbidden { subject: String, cause: ApiError }, Record { 0: StorageError } }
    Status { Deployed, Superseded, Failed, Uninstalling, Uninstalled, PendingInstall, PendingUpgrade,
        PendingRollback, Unknown }
    RecordError { NotBase64, NotARelease, TooLarge, Manifest { 0: Invalid } }
    StorageError { Unreadable { release: NamespacedName, cause: ApiError }, Unusable { release: NamespacedName,
        cause: RecordError } }
}

typed! {
    Inventory::of: fn(&Release) -> Inventory;
    Inventory::is_empty: fn(&Inventory) -> bool;
    Inventory::belonging: fn(&Inventory, &NamespacedName, &Fetched) -> Belonging;
    Inventory::is_ancestor: fn(&Inventory, &Owner, &Metadata) -> bool;
    inventory::stamped_release: fn(&Metadata) -> Option<(&str, &str)>;
    inventory::is_stamped_by: fn(&Metadata, &NamespacedName) -> bool;
    manifest::RESOURCE_POLICY: &str;
    Manifested::is_long_running: fn(&Manifested) -> bool;
    manifest::objects: fn(&str, &str) -> Result<Vec<Manifested>, Invalid>;
    record::decode: fn(&[u8], &str) -> Result<Release, RecordError>;
}

asynchronous! {
    readiness::wait: (Writer<'_>, &NamespacedName, Duration) -> Result<Vec<Finding>, ReadyError>;
    storage::latest: (&Cluster, &NamespacedName) -> Result<Option<Release>, StorageError>;
}

opaque! {
    Inventory::places: (&Inventory) -> impl Iterator<Item = (&str, &str, &str)>;
    Inventory::pod_namespaces: (&Inventory) -> impl Iterator<Item = &str>;
}

implemented! {
    Clone => Inventory, Belonging, Manifested, DefinedKind, Finding, Release, Status;
    Copy => Belonging, Status;
    Debug => Inventory, Belonging, Manifested, DefinedKind, Finding, ReadyError, Release, Status, RecordError,
        StorageError;
    Default => Inventory, Status;
    DeserializeOwned => Inventory, Status;
    Display => Finding, ReadyError, Status, RecordError, StorageError;
    Eq => Belonging, DefinedKind, Finding, Status;
    From<Invalid> => RecordError;
    From<StorageError> => ReadyError;
    PartialEq => Inventory, Belonging, Manifested, DefinedKind, Finding, Status;
    Send => Inventory, Belonging, Manifested, DefinedKind, Finding, ReadyError, Release, Status, RecordError,
        StorageError;
    Serialize => Inventory, Status;
    Sync => Inventory, Belonging, Manifested, DefinedKind, Finding, ReadyError, Release, Status, RecordError,
        StorageError;
    std::error::Error => ReadyError, RecordError, StorageError;
}
