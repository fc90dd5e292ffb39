//! The controllers that the catalog knows, and how to recognise one.

use super::files;
use super::format::Controller;
use crate::plan::installation::Installation;
use crate::plan::names::any_matches;

pub(crate) fn all() -> impl Iterator<Item = &'static Controller> {
    files::all().flat_map(|it| &it.controllers)
}

pub(crate) fn clearing(finalizer: &str) -> Option<&'static Controller> {
    all().find(|it| any_matches(&it.finalizers, finalizer))
}

impl Controller {
    pub fn is(&self, it: &Installation) -> bool {
        it.charts.iter().any(|chart| self.charts.contains(chart))
            || it
                .images
                .iter()
                .any(|image| any_matches(&self.images, image))
            || it
                .ingress_controllers
                .iter()
                .any(|it| self.ingress_controllers.contains(it))
            || it
                .defines
                .iter()
                .any(|kind| any_matches(&self.defines, kind))
    }
}
