//! Talks to the API server.

pub mod connection;
