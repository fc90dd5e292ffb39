//! Each call: decode the request, ask the provider, encode the reply.

use std::sync::OnceLock;

use tokio_util::sync::CancellationToken;

use super::wire::{self, pb};
use crate::value::json;
use crate::{
    ApplyRequest, ConfigureRequest, Diagnostic, MoveRequest, PlanRequest, Provider, ReadRequest,
    ResourceSchema, Schemas, ValidateRequest,
};

const CAPABILITIES: pb::ServerCapabilities = pb::ServerCapabilities {
    plan_destroy: true,
    get_provider_schema_optional: true,
    move_resource_state: true,
};

type Result<T> = std::result::Result<T, Diagnostic>;

pub(super) struct Calls<P> {
    provider: P,
    schemas: OnceLock<Schemas>,
}

impl<P: Provider> Calls<P> {
    pub fn new(provider: P) -> Self {
        Self {
            provider,
            schemas: OnceLock::new(),
        }
    }

    pub fn schema(&self) -> pb::SchemaResponse {
        let Schemas {
            provider,
            resources,
        } = self.schemas();
        pb::SchemaResponse {
            provider: Some(wire::schema(0, provider)),
            resource_schemas: resources
                .iter()
                .map(|(name, schema)| (name.clone(), wire::schema(schema.version, &schema.block)))
                .collect(),
            server_capabilities: Some(CAPABILITIES),
            diagnostics: Vec::new(),
        }
    }

    pub fn metadata(&self) -> pb::MetadataResponse {
        let names = self.schemas().resources.keys().cloned();
        pb::MetadataResponse {
            resources: names.map(|type_name| pb::TypeName { type_name }).collect(),
            server_capabilities: Some(CAPABILITIES),
            diagnostics: Vec::new(),
        }
    }

    pub async fn validate_provider(
        &self,
        request: pb::PrepareRequest,
    ) -> Result<pb::PrepareResponse> {
        let config = wire::decode(request.config.clone(), &self.schemas().provider)?;
        let diagnostics = wire::diagnostics(self.provider.validate_provider(config).await);
        Ok(pb::PrepareResponse {
            prepared_config: request.config,
            diagnostics,
        })
    }

    pub async fn configure(&self, request: pb::ConfigureRequest) -> Result<pb::Verdict> {
        let request = ConfigureRequest {
            config: wire::decode(request.config, &self.schemas().provider)?,
            cli_version: request.terraform_version,
        };
        Ok(pb::Verdict {
            diagnostics: wire::diagnostics(self.provider.configure(request).await),
        })
    }

    pub async fn validate_resource(&self, request: pb::ValidateRequest) -> Result<pb::Verdict> {
        let request = ValidateRequest {
            config: wire::decode(request.config, &self.resource(&request.type_name)?.block)?,
            type_name: request.type_name,
        };
        Ok(pb::Verdict {
            diagnostics: wire::diagnostics(self.provider.validate_resource(request).await),
        })
    }

    pub fn upgrade(&self, request: pb::UpgradeRequest) -> Result<pb::UpgradeResponse> {
        let state = self.read_stored(&request.type_name, request.version, request.raw_state)?;
        Ok(pb::UpgradeResponse {
            upgraded_state: Some(state),
            diagnostics: Vec::new(),
        })
    }

    pub async fn move_state(&self, request: pb::MoveRequest) -> Result<pb::MoveResponse> {
        let target = request.target_type_name;
        self.resource(&target)?;
        let question = MoveRequest {
            source_provider: request.source_provider_address,
            source_type: request.source_type_name,
            target_type: target.clone(),
        };
        self.provider.allow_move(question).await?;
        Ok(pb::MoveResponse {
            target_state: Some(self.read_stored(
                &target,
                request.source_schema_version,
                request.source_state,
            )?),
            target_private: request.source_private,
            diagnostics: Vec::new(),
        })
    }

    pub async fn read(
        &self,
        request: pb::ReadRequest,
        cancel: CancellationToken,
    ) -> Result<pb::ReadResponse> {
        let block = &self.resource(&request.type_name)?.block;
        let request = ReadRequest {
            type_name: request.type_name,
            state: wire::decode(request.current_state, block)?,
            private: request.private,
            cancel,
        };
        let response = self.provider.read(request).await;
        Ok(pb::ReadResponse {
            new_state: Some(wire::encode(&response.state, block)?),
            private: response.private,
            diagnostics: wire::diagnostics(response.diagnostics),
        })
    }

    pub async fn plan(
        &self,
        request: pb::PlanRequest,
        cancel: CancellationToken,
    ) -> Result<pb::PlanResponse> {
        let block = &self.resource(&request.type_name)?.block;
        let request = PlanRequest {
            type_name: request.type_name,
            prior: wire::decode(request.prior_state, block)?,
            proposed: wire::decode(request.proposed_new_state, block)?,
            private: request.prior_private,
            cancel,
        };
        let response = self.provider.plan(request).await;
        Ok(pb::PlanResponse {
            planned_state: Some(wire::encode(&response.state, block)?),
            requires_replace: response.requires_replace.iter().map(wire::path).collect(),
            planned_private: response.private,
            diagnostics: wire::diagnostics(response.diagnostics),
        })
    }

    pub async fn apply(
        &self,
        request: pb::ApplyRequest,
        cancel: CancellationToken,
    ) -> Result<pb::ApplyResponse> {
        let block = &self.resource(&request.type_name)?.block;
        let request = ApplyRequest {
            type_name: request.type_name,
            prior: wire::decode(request.prior_state, block)?,
            planned: wire::decode(request.planned_state, block)?,
            private: request.planned_private,
            cancel,
        };
        let response = self.provider.apply(request).await;
        Ok(pb::ApplyResponse {
            new_state: Some(wire::encode(&response.state, block)?),
            private: response.private,
            diagnostics: wire::diagnostics(response.diagnostics),
        })
    }

    fn schemas(&self) -> &Schemas {
        self.schemas.get_or_init(|| self.provider.schemas())
    }

    fn resource(&self, type_name: &str) -> Result<&ResourceSchema> {
        self.schemas().resources.get(type_name).ok_or_else(|| {
            Diagnostic::error(
                "Unknown resource type",
                format!("This provider has no resource `{type_name}`."),
            )
        })
    }

    /// Reads a stored state with today's schema.
    fn read_stored(
        &self,
        type_name: &str,
        stored_version: i64,
        state: Option<pb::RawState>,
    ) -> Result<pb::DynamicValue> {
        let ResourceSchema { version, block } = self.resource(type_name)?;
        if stored_version > *version {
            return Err(Diagnostic::error(
                "The state comes from a newer provider",
                format!(
                    "This `{type_name}` was stored with schema version {stored_version}, and this release reads up to version {version}. Upgrade the provider."
                ),
            ));
        }
        let mut state = json::decode(&state.unwrap_or_default().json, &block.ty())?;
        block.fill_block_lists(&mut state);
        wire::encode(&state, block)
    }
}
