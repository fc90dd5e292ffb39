mod client;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::wire::{self, pb};
use super::{socket, tls};
use crate::*;
use client::{Client, Identity, Server};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only described")]
struct Thing {
    name: Option<String>,
    step: Vec<Part>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only described")]
struct Part {
    kind: Option<String>,
}

/// Its apply panics or waits for cancellation, as the resource's name says.
#[derive(Clone, Default)]
struct Sample {
    started: Arc<Notify>,
    cancelled: Arc<Notify>,
}

impl Provider for Sample {
    fn schemas(&self) -> Schemas {
        let thing = ResourceSchema {
            version: 1,
            block: Block::of::<Thing>(),
        };
        Schemas {
            provider: Block::default(),
            resources: [("thing".to_owned(), thing)].into(),
        }
    }

    async fn validate_provider(&self, _: Value) -> Vec<Diagnostic> {
        Vec::new()
    }

    async fn configure(&self, _: ConfigureRequest) -> Vec<Diagnostic> {
        Vec::new()
    }

    async fn validate_resource(&self, _: ValidateRequest) -> Vec<Diagnostic> {
        Vec::new()
    }

    async fn read(&self, request: ReadRequest) -> Response {
        Response {
            requires_replace: Vec::new(),
            state: request.state,
            private: request.private,
            diagnostics: Vec::new(),
        }
    }

    async fn plan(&self, _: PlanRequest) -> Response {
        Response::default()
    }

    async fn apply(&self, request: ApplyRequest) -> Response {
        let name = request.prior.get("name").as_str().unwrap();
        assert!(name == "wait", "the name is {name}");
        self.started.notify_one();
        request.cancel.cancelled().await;
        self.cancelled.notify_one();
        Response {
            private: b"cancelled".to_vec(),
            ..Response::default()
        }
    }

    async fn allow_move(&self, request: MoveRequest) -> Result<(), Diagnostic> {
        match request.source_type.as_str() {
            "old_thing" => Ok(()),
            _ => Err(Diagnostic::error("Cannot move", "")),
        }
    }
}

async fn connected(provider: Sample) -> Result<(Server, Client)> {
    let identity = Identity::p256();
    let server = Server::start(provider, &identity);
    let client = server.connect(Some(identity)).await?;
    Ok((server, client))
}

fn delete(name: &str) -> pb::ApplyRequest {
    let json = json!({"name": name}).to_string().into_bytes();
    pb::ApplyRequest {
        type_name: "thing".into(),
        prior_state: Some(pb::DynamicValue {
            json,
            msgpack: Vec::new(),
        }),
        planned_state: None,
        planned_private: b"planned".to_vec(),
    }
}

fn stored() -> Option<pb::RawState> {
    Some(pb::RawState {
        json: br#"{"name": "a", "dropped": 1}"#.to_vec(),
    })
}

fn plain(state: Option<pb::DynamicValue>) -> serde_json::Value {
    wire::decode(state, &Block::of::<Thing>())
        .unwrap()
        .to_known_json()
        .0
}

async fn get_schema(server: &Server, identity: Option<Identity>) -> Result<pb::SchemaResponse> {
    server.connect(identity).await?.call("GetSchema", ()).await
}

#[tokio::test]
async fn only_the_holder_of_the_pinned_key_is_served() -> Result<()> {
    for make in [Identity::p256, Identity::p521] {
        let (right, other) = (make(), make());
        let without_key = Identity {
            certificate: right.certificate.clone(),
            key: other.key.clone(),
        };
        let server = Server::start(Sample::default(), &right);
        let _silent = socket::Stream::connect(&server.address).await?;
        for (case, identity) in [
            ("none", None),
            ("wrong", Some(other)),
            ("no key", Some(without_key)),
        ] {
            assert!(
                get_schema(&server, identity).await.is_err(),
                "served: {case}"
            );
        }
        let schema = timeout(PATIENCE, get_schema(&server, Some(right))).await??;
        assert_eq!(schema.resource_schemas["thing"].version, 1);
    }
    Ok(())
}

#[test]
fn there_is_no_server_without_a_client_certificate() {
    assert!(matches!(
        tls::acceptor(""),
        Err(ServeError::NoClientCertificate)
    ));
    assert!(matches!(
        tls::acceptor("text"),
        Err(ServeError::BadClientCertificate)
    ));
}

#[tokio::test]
async fn a_panic_is_a_diagnostic_and_keeps_the_resource() -> Result<()> {
    let (_server, client) = connected(Sample::default()).await?;
    let reply: pb::ApplyResponse = client
        .call("ApplyResourceChange", delete("hunter2"))
        .await?;
    assert_eq!(reply.diagnostics[0].summary, "The provider panicked");
    assert_eq!(
        reply.diagnostics[0].severity(),
        pb::diagnostic::Severity::Error
    );
    assert!(!reply.diagnostics[0].detail.contains("hunter2"));
    assert_eq!(reply.new_state, delete("hunter2").prior_state);
    assert_eq!(reply.private, b"planned");
    Ok(())
}

#[tokio::test]
async fn stop_cancels_an_apply_and_its_reply_arrives() -> Result<()> {
    let sample = Sample::default();
    let (_server, client) = connected(sample.clone()).await?;
    let apply = client.call::<pb::ApplyResponse>("ApplyResourceChange", delete("wait"));
    let stop = async {
        sample.started.notified().await;
        client.call::<()>("Stop", ()).await
    };
    let (reply, ()) = timeout(PATIENCE, async { tokio::try_join!(apply, stop) }).await??;
    assert_eq!(reply.private, b"cancelled");
    Ok(())
}

#[tokio::test]
async fn a_closed_connection_cancels_work_and_ends_the_server() -> Result<()> {
    let sample = Sample::default();
    let (server, client) = connected(sample.clone()).await?;
    tokio::select! {
        _ = client.call::<()>("ApplyResourceChange", delete("wait")) => panic!("the apply returned"),
        () = sample.started.notified() => client.connection.abort(),
    }
    timeout(PATIENCE, sample.cancelled.notified()).await?;
    timeout(PATIENCE, server.task).await???;
    assert!(socket::Stream::connect(&server.address).await.is_err());
    Ok(())
}

#[tokio::test]
async fn shutdown_ends_the_server() -> Result<()> {
    let (server, client) = connected(Sample::default()).await?;
    client
        .call_path::<()>("plugin.GRPCController/Shutdown", ())
        .await?;
    Ok(timeout(PATIENCE, server.task).await???)
}

#[tokio::test]
async fn messages_may_exceed_the_default_four_megabytes() -> Result<()> {
    let (_server, client) = connected(Sample::default()).await?;
    let request = pb::ReadRequest {
        type_name: "thing".into(),
        current_state: None,
        private: vec![7; 5 << 20],
    };
    let reply: pb::ReadResponse = client.call("ReadResource", request).await?;
    assert_eq!(reply.private.len(), 5 << 20);
    Ok(())
}

#[tokio::test]
async fn an_older_state_is_filled_in_and_a_newer_one_refused() -> Result<()> {
    let (_server, client) = connected(Sample::default()).await?;
    let upgrade = |version| {
        let request = pb::UpgradeRequest {
            type_name: "thing".into(),
            version,
            raw_state: stored(),
        };
        client.call::<pb::UpgradeResponse>("UpgradeResourceState", request)
    };
    assert_eq!(
        plain(upgrade(0).await?.upgraded_state),
        json!({"name": "a", "step": []})
    );
    assert_eq!(
        upgrade(2).await?.diagnostics[0].summary,
        "The state comes from a newer provider"
    );
    Ok(())
}

#[tokio::test]
async fn an_allowed_move_carries_state_and_private_bytes() -> Result<()> {
    let (_server, client) = connected(Sample::default()).await?;
    let move_from = |source: &str| {
        let request = pb::MoveRequest {
            source_type_name: source.into(),
            source_state: stored(),
            source_private: b"kept".to_vec(),
            target_type_name: "thing".into(),
            ..Default::default()
        };
        client.call::<pb::MoveResponse>("MoveResourceState", request)
    };
    let moved = move_from("old_thing").await?;
    assert_eq!(plain(moved.target_state), json!({"name": "a", "step": []}));
    assert_eq!(moved.target_private, b"kept");
    assert_eq!(
        move_from("other").await?.diagnostics[0].summary,
        "Cannot move"
    );
    Ok(())
}
