//! The services of go-plugin itself.

use futures::stream::{self, Pending};
use tonic::{Request, Response, Status};

use super::lifetime::Lifetime;
use super::wire::go_plugin::Empty;
use super::wire::go_plugin::grpc_controller_server::GrpcController;
use super::wire::go_plugin::grpc_stdio_server::GrpcStdio;

pub(super) struct Control(pub Lifetime);

#[tonic::async_trait]
impl GrpcController for Control {
    async fn shutdown(&self, _: Request<Empty>) -> Result<Response<Empty>, Status> {
        self.0.end("the CLI is done");
        Ok(Response::new(Empty {}))
    }
}

#[tonic::async_trait]
impl GrpcStdio for Control {
    type StreamStdioStream = Pending<Result<Empty, Status>>;

    /// Never ends. Go's gRPC closes a connection that has had no open call for 30 minutes, which
    /// a long apply reaches, and we would take that for the CLI's death.
    async fn stream_stdio(
        &self,
        _: Request<Empty>,
    ) -> Result<Response<Self::StreamStdioStream>, Status> {
        Ok(Response::new(stream::pending()))
    }
}
