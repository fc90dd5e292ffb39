//! Says what would go wrong in the rest of a destroy, and how to go on.

use std::fmt;

use serde_json::json;
use teardown_support::words::{first_few, join, printable, printable_lines};
use teardown_support::{hcl, shell};

use super::removal::finalizer_removal;
use crate::api::{Builtin, is_builtin_group};
use crate::rules::hazard::consent_to_loss;
use crate::rules::hazard::{Danger, DataLoss, DeletedBy, Forecast, Hazard};

impl fmt::Display for DeletedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uninstall(release) => write!(f, "the uninstall of {release}"),
            Self::Resource(object) => write!(f, "Terraform's delete of {object}"),
        }
    }
}

/// Completes "their data is lost, since".
impl fmt::Display for DataLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted(by) => write!(f, "{by} deletes them"),
            Self::StorageDeleted(by) => write!(f, "{by} deletes the storage system that holds it"),
            Self::OnTheNodes => {
                f.write_str("it is stored on the cluster's nodes, and goes with them")
            }
            Self::InResourceGroup(group) => write!(
                f,
                "it is in the nodes' resource group {group}, which Azure deletes with the cluster"
            ),
        }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let objects = first_few(&self.objects, 10);
        let sentence = match &self.danger {
            Danger::LosesData(loss) => {
                format!(
                    "{objects}: `data` is \"keep\", and their data would be lost, since {loss}."
                )
            }
            Danger::Hangs { by, finalizer } => format!(
                "{objects}: the clean-up leaves them, and {by} deletes them. Their controller goes too, so their finalizer {finalizer} may hang the destroy, or leak what it stands for."
            ),
            Danger::KeepsBilling => format!(
                "{objects}: the clean-up may not delete them, so these would stay and bill: {}.",
                first_few(&self.billing, 10)
            ),
            Danger::Refused(remedy) => format!(
                "{objects}: their controller would refuse to let them go. To go on, {}.",
                remedy.trim_end_matches('.')
            ),
        };
        f.write_str(&printable(&sentence))
    }
}

pub fn serialize<S: serde::Serializer>(forecast: &Forecast, output: S) -> Result<S::Ok, S::Error> {
    output.collect_seq(forecast.hazards.iter().map(ToString::to_string))
}

/// The paragraphs that get a plan past its hazards. `id` is the resource's, if the plan needs its consent.
pub fn way_forward(forecast: &Forecast, id: Option<&str>) -> Vec<String> {
    let has_kinds = !forecast.also_delete.is_empty();
    let kinds = has_kinds.then(|| ("TEARDOWN_ALSO_DELETE", join(&forecast.also_delete, ",")));
    let consent = |id: &str| {
        forecast
            .first_loss()
            .map_or(id.into(), |_| consent_to_loss(id))
    };
    let variables = Vec::from_iter(
        kinds
            .into_iter()
            .chain(id.map(|it| ("TEARDOWN_CLEAN", consent(it)))),
    );
    let effect = match (has_kinds, id) {
        (true, None) => {
            "It deletes every object of these kinds first, with whatever they stand for, while their controllers run"
        }
        (true, Some(_)) => {
            "It deletes every object of these kinds first, with whatever they stand for, and accepts the rest"
        }
        (false, _) => "It accepts all of this",
    };
    let mut paragraphs = Vec::from_iter(forecast.unavoidable.iter().filter_map(by_hand));
    paragraphs.dedup();
    paragraphs.push(format!(
        "To go on, repeat the command with this. {effect}:\n\n  {}",
        shell::assignments(&variables)
    ));
    if has_kinds {
        let line = hcl::arguments([("also_delete", json!(forecast.also_delete))]);
        paragraphs.push(format!(
            "For later destroys, set this and apply:\n\n  {}",
            line.trim_end()
        ));
    }
    paragraphs.iter().map(|it| printable_lines(it)).collect()
}

/// What averts a hazard that no variable does.
fn by_hand(hazard: &Hazard) -> Option<String> {
    let first = hazard.objects.first()?;
    Some(match &hazard.danger {
        Danger::LosesData(DataLoss::Deleted(_)) if !is_builtin_group(&first.kind.group) => format!(
            "To keep that data, first copy it elsewhere, or take it out of what Terraform deletes. \
             To give up that of all {kind}, name that kind in TEARDOWN_ALSO_DELETE. They then go while their controller runs, which the line below does not ensure.",
            kind = first.kind
        ),
        Danger::LosesData(_) => {
            "To keep that data, first copy it elsewhere, or take it out of what Terraform deletes."
                .into()
        }
        Danger::Hangs { finalizer, .. } if Builtin::Namespace.is(&first.kind) => {
            let (advice, step) = finalizer_removal(&hazard.objects, finalizer);
            format!(
                "To avert the hang, {advice}:\n\n  {}",
                join(step.lines(), "\n  ")
            )
        }
        Danger::Hangs { .. } | Danger::KeepsBilling => format!(
            "To avert that for {}, with the loss of whatever they stand for, delete them first: by hand, with a step or, if they may hold data, by naming that kind in also_delete.",
            first.kind
        ),
        Danger::Refused(_) => return None,
    })
}
