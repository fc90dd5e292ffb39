//! The Terraform front: turns configuration into a plan, and reports into diagnostics.

mod anchor;
mod command;
mod input;
mod pinned;
mod private;
mod ready;
mod reply;
mod session;
mod usage;

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use teardown_plugin::{
    ApplyRequest, ConfigureRequest, Diagnostic, MoveRequest, PlanRequest, Provider, ReadRequest,
    ResourceSchema, Response, Schemas, ValidateRequest, Value,
};
use teardown_support::lock::unpoisoned;

use anchor::{Anchors, Flavor};
use session::Session;

/// Rises when stored state needs more than nulls for new attributes.
const STATE_VERSION: i64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ResourceType {
    Anchor(Flavor),
    Ready,
    Usage,
}

const RESOURCE_TYPES: &[(&str, ResourceType)] = &[
    ("teardown_anchor", ResourceType::Anchor(Flavor::Plain)),
    (
        "teardown_helm_wait_guard",
        ResourceType::Anchor(Flavor::Guard),
    ),
    ("helm_wait_guard", ResourceType::Anchor(Flavor::Guard)),
    ("teardown_cluster", ResourceType::Anchor(Flavor::Cluster)),
    ("teardown_helm_ready", ResourceType::Ready),
    ("teardown_usage", ResourceType::Usage),
];

fn resource_type(name: &str) -> Option<ResourceType> {
    RESOURCE_TYPES
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, resource)| *resource)
}

/// The plugin server passes on only the types that the schemas list.
fn served_type(name: &str) -> ResourceType {
    resource_type(name).expect("a type that the schemas list")
}

#[derive(Default)]
pub struct TeardownProvider {
    session: RwLock<Arc<Session>>,
    anchors: Anchors,
}

impl TeardownProvider {
    fn session(&self) -> Arc<Session> {
        unpoisoned(self.session.read()).clone()
    }
}

impl Provider for TeardownProvider {
    fn schemas(&self) -> Schemas {
        let schema = |(name, resource): &(&str, ResourceType)| {
            let block = match resource {
                ResourceType::Anchor(flavor) => flavor.block(),
                ResourceType::Ready => ready::block(),
                ResourceType::Usage => usage::block(),
            };
            (
                name.to_string(),
                ResourceSchema {
                    version: STATE_VERSION,
                    block,
                },
            )
        };
        Schemas {
            provider: session::block(),
            resources: BTreeMap::from_iter(RESOURCE_TYPES.iter().map(schema)),
        }
    }

    async fn validate_provider(&self, config: Value) -> Vec<Diagnostic> {
        session::validate(&config)
    }

    async fn configure(&self, request: ConfigureRequest) -> Vec<Diagnostic> {
        // It reads files, and one that never ends must not hold up the answer to a stop.
        let session = tokio::task::spawn_blocking(move || Session::new(&request)).await;
        let session = session.unwrap_or_else(|cause| match cause.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(vec![input::error(
                "Interrupted",
                "The provider is shutting down.",
            )]),
        });
        match session {
            Ok(session) => {
                *unpoisoned(self.session.write()) = Arc::new(session);
                Vec::new()
            }
            Err(diagnostics) => diagnostics,
        }
    }

    async fn validate_resource(&self, request: ValidateRequest) -> Vec<Diagnostic> {
        match served_type(&request.type_name) {
            ResourceType::Anchor(flavor) => flavor.validate(&request.config),
            ResourceType::Ready => ready::validate(&request.config),
            ResourceType::Usage => usage::validate(&request.config),
        }
    }

    async fn read(&self, request: ReadRequest) -> Response {
        let session = self.session();
        match served_type(&request.type_name) {
            ResourceType::Anchor(flavor) => self.anchors.read(flavor, &session, request).await,
            ResourceType::Ready => ready::read(&session, request).await,
            ResourceType::Usage => usage::read(&session, request).await,
        }
    }

    async fn plan(&self, request: PlanRequest) -> Response {
        let session = self.session();
        match served_type(&request.type_name) {
            ResourceType::Anchor(flavor) => self.anchors.plan(flavor, &session, request).await,
            ResourceType::Ready => ready::plan(&request),
            ResourceType::Usage => usage::plan(&request),
        }
    }

    async fn apply(&self, request: ApplyRequest) -> Response {
        let session = self.session();
        match served_type(&request.type_name) {
            ResourceType::Anchor(flavor) => self.anchors.apply(flavor, &session, request).await,
            ResourceType::Ready => ready::apply(&session, request).await,
            ResourceType::Usage => usage::apply(&session, request).await,
        }
    }

    async fn allow_move(&self, request: MoveRequest) -> Result<(), Diagnostic> {
        let MoveRequest {
            source_provider,
            source_type,
            target_type,
        } = request;
        if resource_type(&source_type) == resource_type(&target_type) {
            return Ok(());
        }
        Err(Diagnostic::error(
            format!("Cannot move {source_type} to {target_type}"),
            format!(
                "Only teardown_helm_wait_guard and helm_wait_guard can be moved to each other. Use a `removed` block with `destroy = false` for the {source_type} of {source_provider}, and create the new resource."
            ),
        ))
    }
}
