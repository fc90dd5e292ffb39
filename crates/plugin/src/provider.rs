//! What a provider implements.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use crate::{Block, Diagnostic, Path, Value};

/// A provider's behaviour. Calls run concurrently, and only for types that [`Schemas`] lists.
///
/// The `cancel` token of a request fires on Stop, on a signal, and when the CLI is gone. The
/// process may then exit half a second later.
pub trait Provider: Send + Sync + 'static {
    /// Called once, on first use.
    fn schemas(&self) -> Schemas;

    fn validate_provider(&self, config: Value) -> impl Future<Output = Vec<Diagnostic>> + Send;

    fn configure(&self, request: ConfigureRequest) -> impl Future<Output = Vec<Diagnostic>> + Send;

    fn validate_resource(
        &self,
        request: ValidateRequest,
    ) -> impl Future<Output = Vec<Diagnostic>> + Send;

    fn read(&self, request: ReadRequest) -> impl Future<Output = Response> + Send;

    fn plan(&self, request: PlanRequest) -> impl Future<Output = Response> + Send;

    fn apply(&self, request: ApplyRequest) -> impl Future<Output = Response> + Send;

    /// Allows or refuses a `moved` block. The state and the private bytes carry over unchanged.
    fn allow_move(
        &self,
        request: MoveRequest,
    ) -> impl Future<Output = Result<(), Diagnostic>> + Send;
}

#[derive(Clone, Debug)]
pub struct Schemas {
    pub provider: Block,
    /// By full type name.
    pub resources: BTreeMap<String, ResourceSchema>,
}

#[derive(Clone, Debug)]
pub struct ResourceSchema {
    pub version: i64,
    pub block: Block,
}

pub struct ConfigureRequest {
    /// May hold unknown values during a plan.
    pub config: Value,
    pub cli_version: String,
}

pub struct ValidateRequest {
    pub type_name: String,
    pub config: Value,
}

pub struct ReadRequest {
    pub type_name: String,
    pub state: Value,
    pub private: Vec<u8>,
    pub cancel: CancellationToken,
}

pub struct PlanRequest {
    pub type_name: String,
    /// Null for a create.
    pub prior: Value,
    /// Null for a destroy.
    pub proposed: Value,
    pub private: Vec<u8>,
    pub cancel: CancellationToken,
}

pub struct ApplyRequest {
    pub type_name: String,
    /// Null for a create.
    pub prior: Value,
    /// Null for a delete.
    pub planned: Value,
    /// What the plan returned.
    pub private: Vec<u8>,
    pub cancel: CancellationToken,
}

pub struct MoveRequest {
    /// Such as `registry.opentofu.org/example/name`.
    pub source_provider: String,
    pub source_type: String,
    pub target_type: String,
}

/// The answer to a read, a plan or an apply.
#[derive(Default)]
pub struct Response {
    /// The refreshed, planned or new state. Null means that the resource does not exist.
    pub state: Value,
    pub private: Vec<u8>,
    /// For a plan: the attributes whose change replaces the resource.
    pub requires_replace: Vec<Path>,
    pub diagnostics: Vec<Diagnostic>,
}
