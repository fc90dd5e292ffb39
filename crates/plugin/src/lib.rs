//! The Terraform plugin protocol, version 5: implement [`Provider`] and call [`serve`].

mod diagnostic;
mod log;
mod panic;
mod path;
mod provider;
mod schema;
mod server;
mod value;

pub use diagnostic::{Diagnostic, Severity};
pub use path::{Path, Step};
pub use provider::{
    ApplyRequest, ConfigureRequest, MoveRequest, PlanRequest, Provider, ReadRequest,
    ResourceSchema, Response, Schemas, ValidateRequest,
};
pub use schema::Block;
pub use server::{ServeError, launched_by_cli, serve};
pub use value::Value;
