//! The Terraform front.
