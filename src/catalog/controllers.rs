//! The controllers that the catalog knows.

use super::file;
use super::format::Controller;
use crate::api::any_matches;

pub fn all() -> impl Iterator<Item = &'static Controller> {
    file::all(|file| &file.controllers)
}

pub fn clearing(finalizer: &str) -> Option<&'static Controller> {
    all().find(|it| any_matches(&it.finalizers, finalizer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_controller_is_the_one_that_clears_its_finalizers() {
        for controller in all() {
            for glob in &controller.finalizers {
                let mut names = file::BUILT_IN
                    .finalizers
                    .iter()
                    .map(|it| it.name.to_string());
                let name = names.find(|it| glob.matches(it));
                let found = name.and_then(|it| clearing(&it)).map(|it| &it.name);
                assert_eq!(found, Some(&controller.name), "{glob}");
            }
        }
    }
}
