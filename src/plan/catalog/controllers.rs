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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::catalog::entries;

    #[test]
    fn each_controller_is_the_one_that_clears_its_finalizers() {
        for controller in all() {
            for glob in &controller.finalizers {
                let mut names = entries().iter().map(|it| it.name.to_string());
                let name = names.find(|it| glob.matches(it));
                let found = name.and_then(|it| clearing(&it)).map(|it| &it.name);
                assert_eq!(found, Some(&controller.name), "{glob}");
            }
        }
    }

    #[test]
    fn a_chart_is_recognised_only_as_its_own_controller() {
        for (chart, finalizer, expected) in [
            ("velero", "velero.io/pod-volume-finalizer", true),
            ("cloudnative-pg", "cnpg.io/deleteDatabase", true),
            ("kuberay-operator", "ray.io/rayjob-finalizer", true),
            (
                "nvidia-dra-driver-gpu",
                "resource.nvidia.com/computeDomain",
                true,
            ),
            (
                "azure-service-operator",
                "serviceoperator.azure.com/finalizer",
                true,
            ),
            (
                "strimzi-kafka-operator",
                "strimzi.io/auto-rebalancing",
                true,
            ),
            ("strimzi-kafka-operator", "strimzi.io/topic-operator", false),
            ("velero", "ray.io/rayjob-finalizer", false),
        ] {
            let release = Installation {
                charts: [chart.to_owned()].into(),
                ..Installation::default()
            };
            let found = clearing(finalizer).is_some_and(|it| it.is(&release));
            assert_eq!(found, expected, "{chart} {finalizer}");
        }
    }
}
