//! What a survey is asked.

use super::{History, Matcher};

#[derive(Clone, Copy)]
pub struct SelectionInput<'a> {
    pub matcher: &'a Matcher<'a>,
    pub history: &'a History,
    /// A force may follow, so all that it would take along must be known.
    pub before_force: bool,
    /// Only looking for protected objects, so any kind may be a blind spot.
    pub only_protection: bool,
}
