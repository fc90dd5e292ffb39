//! `plugin`.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};

use teardown::plugin;
use teardown::plugin::{
    ApplyRequest, Block, ConfigureRequest, Diagnostic, Dynamic, MoveRequest, Number, Path,
    PlanRequest, ReadRequest, Refinements, ResourceSchema, Response, Schemas, ServeError, Severity,
    Step, ValidateRequest, Value,
};
use teardown::provider::TeardownProvider;
use tokio_util::sync::CancellationToken;

structs! {
    Diagnostic { severity: Severity, summary: String, detail: String, path: Option<Path> }
    ApplyRequest { type_name: String, prior: Value, planned: Value, private: Vec<u8>, cancel: CancellationToken }
    ConfigureRequest { config: Value, cli_version: String }
    MoveRequest { source_provider: String, source_type: String, target_type: String }
    PlanRequest { type_name: String, prior: Value, proposed: Value, config: Value, private: Vec<u8>,
        cancel: CancellationToken }
    ReadRequest { type_name: String, state: Value, private: Vec<u8>, cancel: CancellationToken }
    ResourceSchema { version: i64, block: Block }
    Response { state: Value, private: Vec<u8>, diagnostics: Vec<Diagnostic> }
    Schemas { provider: Block, resources: BTreeMap<String, ResourceSchema> }
    ValidateRequest { type_name: String, config: Value }
}

enums! {
    Severity { Error, Warning }
    Step { Name { 0: String }, Key { 0: String }, Index { 0: usize } }
    ServeError { Protocol { 0: String }, NoClientCertificate, BadClientCertificate,
        Certificate { 0: rcgen::Error }, Tls { 0: rustls::Error }, Listen { 0: std::io::Error },
        Signals { 0: std::io::Error }, Handshake { 0: std::io::Error },
        Transport { 0: tonic::transport::Error } }
    Number { Integer { 0: i64 }, Float { 0: f64 }, Decimal { 0: String } }
    Value { Null, Unknown { 0: Refinements }, Bool { 0: bool }, Number { 0: Number }, String { 0: String },
        List { 0: Vec<Value> }, Map { 0: BTreeMap<String, Value> }, Object { 0: BTreeMap<String, Value> },
        Dynamic { 0: Box<Dynamic> } }
}

typed! {
    Diagnostic::error: fn(&'static str, &'static str) -> Diagnostic;
    Diagnostic::warning: fn(&'static str, &'static str) -> Diagnostic;
    Diagnostic::at: fn(Diagnostic, Path) -> Diagnostic;
    Diagnostic::is_error: fn(&Diagnostic) -> bool;
    Path::new: fn(&'static str) -> Path;
    Path::name: fn(&Path, &'static str) -> Path;
    Path::key: fn(&Path, &'static str) -> Path;
    Path::index: fn(&Path, usize) -> Path;
    Path::steps: fn(&Path) -> &[Step];
    Block::markdown: fn(&Block) -> String;
    Block::of::<String>: fn() -> Block;
    Block::merge: fn(Block, Block) -> Block;
    Block::description: fn(&Block) -> &str;
    plugin::launched_by_cli: fn() -> bool;
    Value::to_known_json: fn(&Value) -> (serde_json::Value, Vec<Path>);
    Value::UNKNOWN: Value;
    Value::get: for<'s> fn(&'s Value, &str) -> &'s Value;
    Value::set: fn(&mut Value, &str, Value);
    Value::as_str: fn(&Value) -> Option<&str>;
    Value::as_bool: fn(&Value) -> Option<bool>;
    Value::is_null: fn(&Value) -> bool;
    Value::is_unknown: fn(&Value) -> bool;
    Value::contains_unknown: fn(&Value) -> bool;
}

asynchronous! {
    plugin::serve: (TeardownProvider) -> Result<(), ServeError>;
}

implemented! {
    Clone => Diagnostic, Severity, Path, Step, ResourceSchema, Schemas, Block, Dynamic, Number, Refinements, Value;
    Copy => Severity;
    Debug => Diagnostic, Severity, Path, Step, ResourceSchema, Schemas, Block, ServeError, Number, Value;
    Default => Path, Response, Block, Value;
    Display => Path, ServeError;
    Eq => Diagnostic, Severity, Path, Step;
    From<&'static str> => Value;
    From<Option<bool>> => Value;
    From<String> => Value;
    From<bool> => Value;
    From<rcgen::Error> => ServeError;
    From<rustls::Error> => ServeError;
    From<tonic::transport::Error> => ServeError;
    FromIterator<Step> => Path;
    PartialEq => Diagnostic, Severity, Path, Step, Block, Dynamic, Number, Refinements, Value;
    Send => Diagnostic, Severity, Path, Step, ApplyRequest, ConfigureRequest, MoveRequest, PlanRequest, ReadRequest,
        ResourceSchema, Response, Schemas, ValidateRequest, Block, ServeError, Dynamic, Number, Refinements, Value;
    Sync => Diagnostic, Severity, Path, Step, ApplyRequest, ConfigureRequest, MoveRequest, PlanRequest, ReadRequest,
        ResourceSchema, Response, Schemas, ValidateRequest, Block, ServeError, Dynamic, Number, Refinements, Value;
    std::error::Error => ServeError;
}
