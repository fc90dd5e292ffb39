//! What `TEARDOWN_ABANDON` leaves as it is, even if an uninstall then hangs on it.

use std::collections::HashSet;

use crate::plan::catalog::{Effect, kinds};
use crate::plan::cleaning::{Cleaning, Data};
use crate::plan::left_behind::{LeftBehind, Reason};
use crate::plan::object::{Identity, Uid};

#[derive(Default)]
pub struct Bounds<'a> {
    cleaning: Option<&'a Cleaning>,
    kept: HashSet<Uid>,
}

impl<'a> Bounds<'a> {
    /// `kept` is what the steps have kept, and `left` what the clean-up has left.
    pub fn new(
        mut kept: HashSet<Uid>,
        cleaning: Option<&'a Cleaning>,
        left: &[LeftBehind],
    ) -> Self {
        let keeps_data = cleaning.is_some_and(|it| it.data == Data::Keep);
        let must_stay = |it: &&LeftBehind| match it.reason {
            Reason::Data | Reason::Protected | Reason::OutOfBounds => true,
            Reason::Needed => keeps_data,
            _ => false,
        };
        let objects = left.iter().filter(must_stay).flat_map(|it| &it.objects);
        kept.extend(objects.map(|it| it.object.uid.clone()));
        Self { cleaning, kept }
    }

    pub fn spare(&self, id: &Identity) -> bool {
        self.kept.contains(&id.uid)
            || kinds::effect(&id.kind.to_string()) == Some(Effect::OutOfBounds)
            || (self.cleaning).is_some_and(|it| !it.covers(id.namespace.as_deref()))
    }
}
