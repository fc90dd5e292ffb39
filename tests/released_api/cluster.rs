//! `cluster`.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use teardown::cluster::connection::{
    Connection, ConnectionArguments, ExecArguments, Experiments, SendError, Settings, SettingsError,
};
use teardown::cluster::{
    ApiError, Backend, Backoff, Change, Cluster, ClusterPin, ConnectError, DeleteOptions, Detail,
    Listed, Query, Trouble, Writer,
};
use teardown::engine::usage::UsageError;
use teardown::plan::arguments::Propagation;
use teardown::plan::duration::Span;
use teardown::plan::kinds::{Kind, Served};
use teardown::plan::object::{Fetched, Identity, Object, Uid};

structs! {
    ConnectionArguments { host: Option<String>, username: Option<String>, password: Option<String>,
        insecure: Option<bool>, tls_server_name: Option<String>, client_certificate: Option<String>,
        client_key: Option<String>, cluster_ca_certificate: Option<String>, config_path: Option<String>,
        config_paths: Option<Vec<String>>, config_context: Option<String>, config_context_auth_info: Option<String>,
        config_context_cluster: Option<String>, token: Option<String>, proxy_url: Option<String>,
        exec: Option<Vec<ExecArguments>>, in_cluster: Option<bool>, ignore_annotations: Option<Vec<String>>,
        ignore_labels: Option<Vec<String>>, experiments: Option<Vec<Experiments>> }
    ExecArguments { api_version: Option<String>, command: Option<String>, args: Option<Vec<String>>,
        env: Option<BTreeMap<String, String>> }
    Experiments { manifest_resource: Option<bool> }
    Listed<u8> { items: Vec<u8>, query: Query, resource_version: String }
    Query { kind: Arc<Kind>, namespace: Option<String>, detail: Detail, labels: Option<String>,
        fields: Option<String>, may_be_stale: bool }
    DeleteOptions { propagation: Propagation, at_once: bool, dry_run: bool }
}

enums! {
    SettingsError { NoCluster { 0: &'static str }, Kubeconfig { origin: String, path: PathBuf, problem: String },
        Invalid { 0: String } }
    SendError { Unreachable { 0: String }, Tls { 0: String }, Credentials { 0: String } }
    Backend { Missing, NoReadyEndpoint, Ready }
    ApiError { Send { 0: SendError }, Status { code: u16, message: String, trouble: Trouble }, Foreign { code: u16,
        trouble: Trouble }, Malformed { 0: &'static str }, Protected { 0: String } }
    Trouble { NoSuchObject, NoSuchPath, Conflict, Expired, Forbidden, Denied, WebhookDown { 0: String },
        ConversionDown, Initializing, Throttled, ServerFault, NoAnswer, Invalid }
    ConnectError { Unreachable { server: String, waited: Span, cause: ApiError }, Refused { server: String,
        cause: ApiError }, Mismatch { server: String, namespace: String, expected: String, found: String },
        NoNamespace { server: String, namespace: String } }
    Detail { Metadata, Whole }
    Change { Present { 0: Box<Fetched> }, Gone { 0: Uid } }
}

typed! {
    ConnectionArguments::conflicts: fn(&ConnectionArguments) -> Vec<(&'static str, String)>;
    Settings::for_provider: fn(&ConnectionArguments, &dyn Fn(&str) -> Option<String>) -> Result<Settings,
        SettingsError>;
    Settings::like_kubectl: fn(Option<&std::path::Path>, Option<&str>,
        &dyn Fn(&str) -> Option<String>) -> Result<Settings, SettingsError>;
    Settings::server: fn(&Settings) -> String;
    Settings::context: fn(&Settings) -> Option<&str>;
    Settings::namespace: fn(&Settings) -> Option<&str>;
    Connection::new: fn(Settings) -> Connection;
    Connection::settings: fn(&Connection) -> &Settings;
    ApiError::trouble: fn(&ApiError) -> &Trouble;
    ApiError::is_transient: fn(&ApiError) -> bool;
    ApiError::is_inconclusive: fn(&ApiError) -> bool;
    ClusterPin::from_stored: fn(&str) -> ClusterPin;
    ClusterPin::is_by_system_namespace: fn(&ClusterPin) -> bool;
    Query::endpoints: fn(&str, &str) -> Query;
    Query::new: fn(&Arc<Kind>, Option<&str>, Detail) -> Query;
    Query::labelled: fn(Query, &'static str) -> Query;
    Query::with_fields: fn(Query, &'static str) -> Query;
    Backoff::up_to: fn(Duration) -> Backoff;
    Backoff::next_pause: fn(&mut Backoff) -> Duration;
    Writer::cluster: fn(&Writer<'static>) -> &'static Cluster;
    Cluster::watch: fn(&Cluster, Query, String) -> BoxStream<'_, Result<Change, ApiError>>;
    Cluster::new: fn(Settings, usize) -> Cluster;
    Cluster::settings: fn(&Cluster) -> &Settings;
    Cluster::concurrency: fn(&Cluster) -> usize;
}

asynchronous! {
    Connection::authenticate: (&Connection) -> Result<(), SendError>;
    Connection::send: (&Connection,
        http::Request<Vec<u8>>) -> Result<http::Response<kube::client::Body>,
        SendError>;
    Backoff::pause: (&mut Backoff) -> ();
    Writer::delete: (&Writer<'_>, &Object, DeleteOptions) -> Result<(), ApiError>;
    Writer::patch: (&Writer<'_>, &Object, serde_json::Value) -> Result<(), ApiError>;
    Writer::dry_run_update: (&Writer<'_>, &Object) -> Result<(), ApiError>;
    Writer::finalize_namespace: (&Writer<'_>, &Fetched) -> Result<(), ApiError>;
    Writer::create: (&Writer<'_>, &Arc<Kind>, Option<&str>, &serde_json::Value, bool) -> Result<Fetched, ApiError>;
    Cluster::backend: (&Cluster, &str, &str) -> Result<Backend, ApiError>;
    Cluster::served: (&Cluster, Duration) -> Result<Arc<Served>, ApiError>;
    Cluster::identify: (&Cluster, Option<&str>, Duration) -> Result<ClusterPin, ConnectError>;
    Cluster::verify: (&Cluster, &ClusterPin, Duration) -> Result<Writer<'_>, ConnectError>;
    Cluster::get: (&Cluster, &Arc<Kind>, Option<&str>, &str, Detail) -> Result<Option<Fetched>, ApiError>;
    Cluster::refresh: (&Cluster, &Identity, Detail) -> Result<Option<Fetched>, ApiError>;
    Cluster::list: (&Cluster, &Query, fn(Fetched) -> Option<u8>) -> Result<Listed<u8>, ApiError>;
    Cluster::list_all: (&Cluster, &Query) -> Result<Vec<Fetched>, ApiError>;
    Cluster::log_tail: (&Cluster, &Identity, &str, usize) -> Result<String, ApiError>;
    Cluster::is_ready: (&Cluster) -> bool;
    Cluster::changed: (&Cluster, Query, String) -> ();
}

implemented! {
    Clone => ConnectionArguments, ExecArguments, Experiments, Settings, SettingsError, SendError, Backend, ApiError,
        Trouble, ClusterPin, ConnectError, Detail, Query, Backoff, DeleteOptions, Writer<'static>;
    Copy => Backend, Detail, DeleteOptions, Writer<'static>;
    Debug => Settings, SettingsError, SendError, Backend, ApiError, Trouble, ClusterPin, ConnectError, Detail,
        Query, Backoff, DeleteOptions;
    Default => ConnectionArguments, ExecArguments, Experiments, Backoff, DeleteOptions;
    Deref => Writer<'static>;
    DeserializeOwned => ConnectionArguments, ExecArguments, Experiments;
    Display => SettingsError, SendError, ApiError, ClusterPin, ConnectError;
    Eq => Backend, Trouble, ClusterPin, Detail, Query;
    From<ApiError> => UsageError;
    From<SendError> => ApiError;
    JsonSchema => ConnectionArguments, ExecArguments, Experiments;
    Ord => Detail;
    PartialEq => Backend, Trouble, ClusterPin, Detail, Query;
    PartialOrd => Detail;
    Send => ConnectionArguments, ExecArguments, Experiments, Settings, SettingsError, SendError, Connection,
        Backend, ApiError, Trouble, ClusterPin, ConnectError, Detail, Listed<u8>, Query, Backoff, Change,
        DeleteOptions, Writer<'static>, Cluster;
    Sync => ConnectionArguments, ExecArguments, Experiments, Settings, SettingsError, SendError, Connection,
        Backend, ApiError, Trouble, ClusterPin, ConnectError, Detail, Listed<u8>, Query, Backoff, Change,
        DeleteOptions, Writer<'static>, Cluster;
    std::error::Error => SettingsError, SendError, ApiError, ConnectError;
}
