//! What one object says about others, noted while its body is at hand.

use super::order::Dependencies;
use crate::plan::controllers::Collected;

#[derive(Clone, Debug)]
pub enum Ties {
    /// Its collector takes it once the user of this name stops listing it.
    UsedBy(&'static Collected, String),
    /// The names that such a user lists.
    Uses(Vec<String>),
    Ordered(Dependencies),
}
