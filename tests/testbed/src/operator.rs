//! The widget operator: the simulated half of the chart in `examples/demo/chart`.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::{Chart, Cloud, Cluster, Controller, Crd, Object};

const CRD: &str = include_str!("../../../examples/demo/chart/crds/widgets.yaml");
const DEPLOYMENT: &str = include_str!("../../../examples/demo/chart/templates/operator.yaml");
const WIDGETS: &str = include_str!("../../../examples/demo/chart/templates/widgets.yaml");

/// Where a chart keeps its CRD, which decides whether an uninstall removes it.
#[derive(Clone, Copy, Debug)]
pub enum CrdPlacement {
    /// In `crds/`: never uninstalled. Only this way can the chart hold widgets too.
    Folder,
    /// In `templates/`: uninstalled, with every instance.
    Templated,
    /// In `templates/`, with `helm.sh/resource-policy: keep`.
    Kept,
}

/// Keeps a cloud resource, named by its key, for each Widget, behind a finalizer. It works only
/// while its Deployment has a ready pod on a live node.
pub struct Operator {
    /// The Widget kind.
    pub widgets: Crd,
    /// `<group>/cloud-resource`.
    pub finalizer: String,
    /// Where its resources are.
    pub cloud: Cloud,
    group: String,
    _controller: Controller,
}

impl Operator {
    /// The group that the chart under `examples` uses.
    pub const EXAMPLE_GROUP: &str = "demo.teardown.test";

    /// Serves Widgets in a unique group for the release `namespace/name`, once that is installed.
    pub fn start(cluster: &Cluster, release: &str) -> Result<Self> {
        Self::start_with(cluster, release, &cluster.group(), Duration::ZERO)
    }

    /// Like [`Operator::start`], in `group`. It cleans up one Widget at a time, taking `cleanup` for each.
    pub fn start_with(
        cluster: &Cluster,
        release: &str,
        group: &str,
        cleanup: Duration,
    ) -> Result<Self> {
        let (widgets, finalizer, cloud) = (
            Crd::new(group, "Widget"),
            format!("{group}/cloud-resource"),
            Cloud::new()?,
        );
        let (kind, ours, account) = (widgets.name(), finalizer.clone(), cloud.clone());
        let mut busy_since = None;
        let controller = Controller::start_in(cluster, release, move |view| {
            for widget in view.watched(&kind, "")? {
                match (
                    widget.is_terminating(),
                    widget.finalizers().contains(&ours.as_str()),
                ) {
                    (false, false) => view.add_finalizer(&widget, &ours)?,
                    (false, true) => account.create(&widget.key())?,
                    (true, true)
                        if busy_since.get_or_insert_with(Instant::now).elapsed() >= cleanup =>
                    {
                        account.remove(&widget.key())?;
                        busy_since = None;
                        view.remove_finalizer(&widget, &ours)?;
                    }
                    (true, _) => {}
                }
            }
            Ok(())
        });
        Ok(Self {
            widgets,
            finalizer,
            cloud,
            group: group.to_owned(),
            _controller: controller,
        })
    }

    /// Its chart: the CRD, a Deployment named after the release, and Widgets with these names.
    pub fn chart(&self, placement: CrdPlacement, widgets: &[&str]) -> Result<Chart> {
        let in_group = |text: &str| text.replace(Self::EXAMPLE_GROUP, &self.group);
        let keep = "\nmetadata:\n  annotations:\n    helm.sh/resource-policy: keep\n";
        let (path, crd) = match placement {
            CrdPlacement::Folder => ("crds/crd.yaml", in_group(CRD)),
            CrdPlacement::Templated => ("templates/crd.yaml", in_group(CRD)),
            CrdPlacement::Kept => (
                "templates/crd.yaml",
                in_group(CRD).replacen("\nmetadata:\n", keep, 1),
            ),
        };
        Chart::new()?
            .file(path, crd)?
            .file("templates/operator.yaml", DEPLOYMENT)?
            .file("templates/widgets.yaml", in_group(WIDGETS))?
            .file("values.yaml", format!("widgets: {widgets:?}\n"))
    }
}
