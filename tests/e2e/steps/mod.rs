//! The step language, through `run`.

mod actions;
mod deletion;
mod filters;
mod protection;
mod waiting;
