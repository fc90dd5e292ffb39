//! The manual's links lead somewhere, and its snippets are valid.

mod links;
mod markdown;
mod snippets;
