//! `plan`: objects, their kinds, filters on them, and reports.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use teardown::engine::StepError;
use teardown::plan::arguments::ActionName;
use teardown::plan::builtin::Builtin;
use teardown::plan::catalog::{Class, Entry, LeakOnDelete, Permission};
use teardown::plan::fields::{FieldFilter, FieldPath};
use teardown::plan::kinds::{Kind, KindError, KindPattern, Served};
use teardown::plan::labels::{LabelSelector, Requirement, Test};
use teardown::plan::names::{Glob, Name, NameSet, NamespacedName};
use teardown::plan::object::{Fetched, Identity, Manager, Metadata, Object, Owner, Uid};
use teardown::plan::policy::{Policy, Repair};
use teardown::plan::report::{
    Blockage, Blocker, Forced, Kept, KeptReason, Leak, Outcome, Remedy, Repaired, Report,
    StepReport,
};
use teardown::plan::{builtin, catalog, kinds, names, object, report};

structs! {
    Entry { name: Glob, class: Class, owner: String, leaks: Option<String>, cloud_id: Vec<FieldPath>,
        leaks_if_deleted: Option<LeakOnDelete>, source: Option<String> }
    LeakOnDelete { fields: FieldFilter, leaks: String }
    Kind { group: String, version: String, other_versions: Vec<String>, kind: String, plural: String,
        aliases: Vec<String>, categories: Vec<String>, namespaced: bool, stored: bool }
    Served { kinds: Vec<Arc<Kind>>, unavailable: Vec<String> }
    Requirement { key: String, test: Test }
    NamespacedName { namespace: Name, name: Name }
    Uid { 0: Arc<str> }
    Metadata { name: String, generate_name: Option<Box<str>>, namespace: Option<String>, uid: Uid,
        resource_version: String, deletion_timestamp: Option<Timestamp>, labels: BTreeMap<String, String>,
        annotations: BTreeMap<String, String>, finalizers: Vec<String>, owner_references: Vec<Owner> }
    Owner { api_version: Box<str>, kind: Box<str>, name: Box<str>, uid: Uid, controller: bool }
    Fetched { kind: Arc<Kind>, metadata: Metadata, body: serde_json::Value }
    Identity { kind: Arc<Kind>, namespace: Option<Box<str>>, name: Box<str>, uid: Uid }
    Object { id: Arc<Identity>, resource_version: Box<str>, generate_name: Option<Box<str>>,
        deletion_time: Option<Timestamp>, finalizers: Box<[Box<str>]>, owners: Box<[Owner]>,
        manager: Option<Box<Manager>>, protected: bool }
    Manager { kind: &'static str, namespace: Option<String>, name: String }
    Report { version: u32, subject: String, cluster_uid: Option<String>, started_at: Timestamp,
        finished_at: Timestamp, outcome: Outcome, error: Option<String>, steps: Vec<StepReport>,
        warnings: Vec<String> }
    StepReport { name: String, action: ActionName, started_at: Timestamp, seconds: f64, outcome: Outcome,
        error: Option<String>, deleted: Vec<Arc<Identity>>, patched: Vec<Arc<Identity>>, kept: Vec<Kept>,
        came_back: Vec<Arc<Identity>>, forced: Vec<Forced>, possible_leaks: Vec<Leak>, repaired: Vec<Repaired>,
        blocking: Vec<Blockage> }
    Kept { object: Arc<Identity>, reason: KeptReason }
    Forced { object: Arc<Identity>, finalizers: Box<[Box<str>]>, confirmed: bool }
    Leak { object: Arc<Identity>, finalizer: Box<str>, what: &'static str, cloud_ids: Vec<String> }
    Repaired { repair: Repair, object: Arc<Identity>, detail: String }
    Blockage { why: String, evidence: Vec<String>, next_step: String, remedy: Remedy, objects: Vec<Blocker> }
    Remedy { force_finalizers: Vec<String>, repair: Vec<Repair> }
    Blocker { object: Arc<Identity>, holds_up: Vec<Arc<Identity>> }
}

enums! {
    Builtin { APIService, ClusterRole, ClusterRoleBinding, ConfigMap, CronJob, CustomResourceDefinition, DaemonSet,
        Deployment, EndpointSlice, Event, Ingress, Job, MutatingWebhookConfiguration, Namespace, Node,
        PersistentVolume, PersistentVolumeClaim, Pod, PriorityClass, ReplicaSet, Secret, Service, ServiceAccount,
        StatefulSet, StorageClass, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
        ValidatingWebhookConfiguration, VolumeAttachment }
    Class { Harmless, Guarding, Structural }
    Permission { Granted, ForceIsOff, NotListed, Never }
    KindPattern { Named { name: String, group: Option<String> }, Group { 0: String }, Category { 0: String },
        AllNamespaced }
    KindError { Ambiguous { spelling: String, choices: String }, NearMiss { spelling: String, suggestion: String },
        NotStored { 0: String }, Unavailable { spelling: String, group: String } }
    Test { In { 0: Vec<String> }, NotIn { 0: Vec<String> }, Exists, Absent }
    Outcome { Done, Continued, Failed, Interrupted, Skipped }
    KeptReason { Protected, HelmKeeps, KeepFilter }
}

typed! {
    Builtin::kind: fn(Builtin) -> &'static Arc<Kind>;
    Builtin::is: fn(Builtin, &Kind) -> bool;
    Builtin::served: fn() -> &'static Served;
    builtin::is_builtin_group: fn(&str) -> bool;
    catalog::FOREGROUND_DELETION: &str;
    catalog::CLAIM_PROTECTION: &str;
    catalog::entries: fn() -> &'static [Entry];
    catalog::look_up: fn(&str) -> Option<&'static Entry>;
    catalog::is_structural: fn(&str, bool) -> bool;
    catalog::permission: fn(&str, &Policy, bool) -> Permission;
    catalog::leak: fn(&str) -> Option<&'static str>;
    catalog::cloud_ids: fn(&str, &serde_json::Value) -> Vec<String>;
    FieldPath::find: for<'a> fn(&FieldPath, &'a serde_json::Value) -> Vec<&'a serde_json::Value>;
    FieldPath::texts: for<'a> fn(&FieldPath, &'a serde_json::Value) -> Vec<Cow<'a, str>>;
    FieldFilter::matches: fn(&FieldFilter, &serde_json::Value) -> bool;
    Kind::is: fn(&Kind, &Kind) -> bool;
    Kind::is_event: fn(&Kind) -> bool;
    Kind::api_version: fn(&Kind) -> String;
    kinds::qualified: fn(&str, &str) -> String;
    kinds::group_of: fn(&str) -> &str;
    KindPattern::exactly: fn(&str, &str) -> KindPattern;
    Served::find: for<'s> fn(&'s Served, &str, &str) -> Option<&'s Arc<Kind>>;
    Served::resolve: fn(&Served, &KindPattern) -> Result<Vec<Arc<Kind>>, KindError>;
    Served::near_miss: fn(&Served, &KindPattern) -> Option<KindError>;
    LabelSelector::matches: fn(&LabelSelector, &BTreeMap<String, String>) -> bool;
    LabelSelector::requirements: fn(&LabelSelector) -> &[Requirement];
    LabelSelector::and: fn(LabelSelector, &LabelSelector) -> LabelSelector;
    LabelSelector::from_structured: fn(&serde_json::Value) -> Option<LabelSelector>;
    Glob::new: fn(&str) -> Glob;
    Glob::matches: fn(&Glob, &str) -> bool;
    Glob::exact: fn(&Glob) -> Option<&str>;
    Glob::is_everything: fn(&Glob) -> bool;
    names::any_matches: fn(&[Glob], &str) -> bool;
    NameSet::matches: fn(&NameSet, &str) -> bool;
    NameSet::is_empty: fn(&NameSet) -> bool;
    NameSet::is_exact: fn(&NameSet) -> bool;
    Name::as_str: fn(&Name) -> &str;
    object::PROTECT_ANNOTATION: &str;
    Metadata::annotation: for<'s> fn(&'s Metadata, &str) -> Option<&'s str>;
    Metadata::label: for<'s> fn(&'s Metadata, &str) -> Option<&'s str>;
    Owner::group: fn(&Owner) -> &str;
    Fetched::object: fn(&Fetched) -> Object;
    Fetched::is_protected: fn(&Fetched) -> bool;
    Fetched::text: for<'s> fn(&'s Fetched, &str) -> Option<&'s str>;
    Fetched::items: for<'s> fn(&'s Fetched, &str) -> &'s [serde_json::Value];
    Fetched::condition: for<'s> fn(&'s Fetched, &str) -> Option<&'s serde_json::Value>;
    Identity::path: fn(&Identity) -> String;
    Identity::sort_key: fn(&Identity) -> (&str, Option<&str>, &str);
    Object::uid: fn(&Object) -> &Uid;
    Object::is: fn(&Object, Builtin) -> bool;
    Object::is_terminating: fn(&Object) -> bool;
    Object::has_finalizer: fn(&Object, &str) -> bool;
    Object::is_container: fn(&Object) -> bool;
    Manager::marks_left_by: fn(&Identity) -> Vec<Manager>;
    report::REPORT_VERSION: u32;
    Report::new: fn(String, Timestamp) -> Report;
    Report::has_possible_leaks: fn(&Report) -> bool;
    StepReport::new: fn(String, ActionName, Timestamp) -> StepReport;
}

implemented! {
    Clone => Builtin, Class, Permission, FieldPath, FieldFilter, Kind, KindPattern, Served, KindError,
        LabelSelector, Requirement, Test, Glob, NameSet, Name, NamespacedName, Uid, Metadata, Owner, Fetched,
        Object, Manager, Outcome, Kept, KeptReason, Forced, Leak, Repaired, Blockage, Remedy, Blocker;
    Copy => Builtin, Class, Permission, Outcome, KeptReason;
    Debug => Builtin, Class, Entry, LeakOnDelete, Permission, FieldPath, FieldFilter, Kind, KindPattern, Served,
        KindError, LabelSelector, Requirement, Test, Glob, NameSet, Name, NamespacedName, Uid, Metadata, Owner,
        Identity, Object, Manager, Report, Outcome, StepReport, Kept, KeptReason, Forced, Leak, Repaired, Blockage,
        Remedy, Blocker;
    Default => Served, NameSet, Uid, Metadata, Owner, Remedy;
    DeserializeOwned => Class, Entry, LeakOnDelete, FieldPath, FieldFilter, KindPattern, LabelSelector, Glob, Name,
        NamespacedName, Uid, Metadata, Owner;
    Display => FieldPath, FieldFilter, Kind, KindPattern, KindError, LabelSelector, Glob, NameSet, Name,
        NamespacedName, Identity, Manager;
    Eq => Builtin, Class, Permission, FieldPath, FieldFilter, Kind, KindPattern, KindError, LabelSelector,
        Requirement, Test, Name, NamespacedName, Uid, Owner, Identity, Manager, Outcome, KeptReason;
    From<KindError> => StepError;
    From<Vec<Glob>> => NameSet;
    FromStr => FieldPath, FieldFilter, KindPattern, LabelSelector, Glob, Name, NamespacedName;
    Hash => Name, NamespacedName, Uid, Manager;
    JsonSchema => FieldPath, FieldFilter, KindPattern, LabelSelector, Glob, Name, NamespacedName, Identity, Report,
        Outcome, StepReport, Kept, KeptReason, Forced, Leak, Repaired, Blockage, Remedy, Blocker;
    Ord => Permission, Name, NamespacedName, Uid, KeptReason;
    PartialEq => Builtin, Class, Permission, FieldPath, FieldFilter, Kind, KindPattern, KindError, LabelSelector,
        Requirement, Test, Glob, NameSet, Name, NamespacedName, Uid, Owner, Identity, Manager, Outcome, KeptReason;
    PartialOrd => Permission, Name, NamespacedName, Uid, KeptReason;
    Send => Builtin, Class, Entry, LeakOnDelete, Permission, FieldPath, FieldFilter, Kind, KindPattern, Served,
        KindError, LabelSelector, Requirement, Test, Glob, NameSet, Name, NamespacedName, Uid, Metadata, Owner,
        Fetched, Identity, Object, Manager, Report, Outcome, StepReport, Kept, KeptReason, Forced, Leak, Repaired,
        Blockage, Remedy, Blocker;
    Serialize => LabelSelector, Uid, Identity, Report, Outcome, StepReport, Kept, KeptReason, Forced, Leak,
        Repaired, Blockage, Remedy, Blocker;
    Sync => Builtin, Class, Entry, LeakOnDelete, Permission, FieldPath, FieldFilter, Kind, KindPattern, Served,
        KindError, LabelSelector, Requirement, Test, Glob, NameSet, Name, NamespacedName, Uid, Metadata, Owner,
        Fetched, Identity, Object, Manager, Report, Outcome, StepReport, Kept, KeptReason, Forced, Leak, Repaired,
        Blockage, Remedy, Blocker;
    std::error::Error => KindError;
}
