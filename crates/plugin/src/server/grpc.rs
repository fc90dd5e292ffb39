//! The provider's gRPC service. Whatever goes wrong in a call, its reply is a diagnostic.

use std::sync::Arc;

use tonic::{Request, Response, Status};

use super::calls::Calls;
use super::lifetime::Lifetime;
use super::wire::{self, pb};
use crate::{Diagnostic, Provider, panic};

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Service<P> {
    calls: Arc<Calls<P>>,
    lifetime: Lifetime,
}

impl<P: Provider> Service<P> {
    pub fn new(provider: P, lifetime: Lifetime) -> Self {
        Self {
            calls: Arc::new(Calls::new(provider)),
            lifetime,
        }
    }

    /// Runs `call`. If it fails or panics, `failed` makes the reply.
    async fn answer<T, F>(
        &self,
        call: impl FnOnce(Arc<Calls<P>>) -> F,
        failed: impl FnOnce(Vec<pb::Diagnostic>) -> T,
    ) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Diagnostic>> + Send + 'static,
    {
        let task = self.lifetime.spawn(panic::catch(call(self.calls.clone())));
        let outcome = task
            .await
            .map_err(|_| Status::aborted("the provider is shutting down"))?;
        Ok(Response::new(outcome.flatten().unwrap_or_else(|error| {
            failed(wire::diagnostics([error]))
        })))
    }
}

#[tonic::async_trait]
impl<P: Provider> pb::provider_server::Provider for Service<P> {
    async fn get_schema(&self, _: Request<pb::Empty>) -> Reply<pb::SchemaResponse> {
        let failed = |diagnostics| pb::SchemaResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(|calls| async move { Ok(calls.schema()) }, failed)
            .await
    }

    async fn get_metadata(&self, _: Request<pb::Empty>) -> Reply<pb::MetadataResponse> {
        let failed = |diagnostics| pb::MetadataResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(|calls| async move { Ok(calls.metadata()) }, failed)
            .await
    }

    async fn prepare_provider_config(
        &self,
        request: Request<pb::PrepareRequest>,
    ) -> Reply<pb::PrepareResponse> {
        let request = request.into_inner();
        let failed = |diagnostics| pb::PrepareResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(
            |calls| async move { calls.validate_provider(request).await },
            failed,
        )
        .await
    }

    async fn configure(&self, request: Request<pb::ConfigureRequest>) -> Reply<pb::Verdict> {
        let request = request.into_inner();
        let failed = |diagnostics| pb::Verdict { diagnostics };
        let abandoned = self.lifetime.abandoned();
        let configure = |calls: Arc<Calls<P>>| async move {
            tokio::select! {
                reply = calls.configure(request) => reply,
                () = abandoned => Err(Diagnostic::error("Interrupted", "The provider was stopped while it read the files that its configuration names.")),
            }
        };
        self.answer(configure, failed).await
    }

    async fn validate_resource_type_config(
        &self,
        request: Request<pb::ValidateRequest>,
    ) -> Reply<pb::Verdict> {
        let request = request.into_inner();
        let failed = |diagnostics| pb::Verdict { diagnostics };
        self.answer(
            |calls| async move { calls.validate_resource(request).await },
            failed,
        )
        .await
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<pb::UpgradeRequest>,
    ) -> Reply<pb::UpgradeResponse> {
        let request = request.into_inner();
        let failed = |diagnostics| pb::UpgradeResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(|calls| async move { calls.upgrade(request) }, failed)
            .await
    }

    async fn move_resource_state(
        &self,
        request: Request<pb::MoveRequest>,
    ) -> Reply<pb::MoveResponse> {
        let request = request.into_inner();
        let failed = |diagnostics| pb::MoveResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(
            |calls| async move { calls.move_state(request).await },
            failed,
        )
        .await
    }

    async fn read_resource(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        let (request, cancel) = (request.into_inner(), self.lifetime.token());
        let (new_state, private) = (request.current_state.clone(), request.private.clone());
        let failed = |diagnostics| pb::ReadResponse {
            new_state,
            private,
            diagnostics,
        };
        self.answer(
            |calls| async move { calls.read(request, cancel).await },
            failed,
        )
        .await
    }

    async fn plan_resource_change(
        &self,
        request: Request<pb::PlanRequest>,
    ) -> Reply<pb::PlanResponse> {
        let (request, cancel) = (request.into_inner(), self.lifetime.token());
        let failed = |diagnostics| pb::PlanResponse {
            diagnostics,
            ..Default::default()
        };
        self.answer(
            |calls| async move { calls.plan(request, cancel).await },
            failed,
        )
        .await
    }

    async fn apply_resource_change(
        &self,
        request: Request<pb::ApplyRequest>,
    ) -> Reply<pb::ApplyResponse> {
        let (request, cancel) = (request.into_inner(), self.lifetime.token());
        // Returning the prior state keeps the resource in state.
        let (new_state, private) = (request.prior_state.clone(), request.planned_private.clone());
        let failed = |diagnostics| pb::ApplyResponse {
            new_state,
            private,
            diagnostics,
        };
        self.answer(
            |calls| async move { calls.apply(request, cancel).await },
            failed,
        )
        .await
    }

    async fn stop(&self, _: Request<pb::Empty>) -> Reply<pb::Empty> {
        self.lifetime.stop("the CLI sent Stop");
        Ok(Response::new(pb::Empty {}))
    }

    async fn get_functions(&self, _: Request<pb::Empty>) -> Reply<pb::Empty> {
        Ok(Response::new(pb::Empty {}))
    }

    async fn get_resource_identity_schemas(&self, _: Request<pb::Empty>) -> Reply<pb::Empty> {
        Ok(Response::new(pb::Empty {}))
    }

    async fn import_resource_state(&self, request: Request<pb::TypeName>) -> Reply<pb::Refusal> {
        let detail = format!(
            "`{}` cannot be imported. Declare it and apply instead.",
            request.get_ref().type_name
        );
        let diagnostics = wire::diagnostics([Diagnostic::error("Import is not supported", detail)]);
        Ok(Response::new(pb::Refusal { diagnostics }))
    }

    async fn validate_data_source_config(
        &self,
        request: Request<pb::TypeName>,
    ) -> Reply<pb::Verdict> {
        Ok(Response::new(pb::Verdict {
            diagnostics: no_data_source(request.get_ref()),
        }))
    }

    async fn read_data_source(&self, request: Request<pb::TypeName>) -> Reply<pb::Refusal> {
        Ok(Response::new(pb::Refusal {
            diagnostics: no_data_source(request.get_ref()),
        }))
    }
}

fn no_data_source(request: &pb::TypeName) -> Vec<pb::Diagnostic> {
    let detail = format!("This provider has no data source `{}`.", request.type_name);
    wire::diagnostics([Diagnostic::error("Unknown data source", detail)])
}
