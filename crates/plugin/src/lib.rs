//! The Terraform plugin protocol, version 5: implement [`Provider`] and call [`serve`].
//!
//! The `tf-provider` crate (0.2.2) would not do. It serves any local process, with no client
//! certificate. It hides `StopProvider`, so a cancelled destroy would go on deleting, and it outlives
//! a killed Terraform. It cannot upgrade state, prefixes every type name, and speaks only protocol 6.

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
