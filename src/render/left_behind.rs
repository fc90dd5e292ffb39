//! Says what stays and why, and what would remove it.

use std::collections::HashSet;

use serde_json::json;
use teardown_support::hcl;
use teardown_support::words::{first_few, join, printable_lines};

use super::removal::removal;
use crate::catalog::{BUILT_IN, Effect};
use crate::report::left_behind::Reason;
use crate::report::{LeftBehind, LeftObject};
use crate::rules::controllers::Basis;
use crate::rules::leftover::{
    KeepReason, KeptByCleanUp, LeftFor, Leftover, RecordsStay, TiedToRelease,
};
use crate::rules::uninstall::Tie;

pub fn entries(all: impl IntoIterator<Item = Leftover>) -> Vec<LeftBehind> {
    all.into_iter().map(entry).collect()
}

fn entry(
    Leftover {
        cause,
        effect,
        objects,
    }: Leftover,
) -> LeftBehind {
    let by_hand = |reason, why: &str, next_step: &str| {
        ((reason, why.into()), (next_step.into(), String::new()))
    };
    let ((reason, why), (next_step, remove_with)) = match &cause {
        LeftFor::Failure(step) => by_hand(
            Reason::Abandoned,
            &format!("the step \"{step}\" gave up on them"),
            "look for them in the cloud, and remove them there",
        ),
        LeftFor::Forgetting => by_hand(
            Reason::Forgotten,
            "the resource that would have deleted them was forgotten",
            "nothing, if they are meant to stay. Otherwise delete them while their controllers run",
        ),
        LeftFor::ReclaimPolicy => by_hand(
            Reason::Volume,
            "their reclaim policy keeps their disks, or no claim is bound to them",
            "nothing, if they are meant to stay. Otherwise remove their disks in the cloud",
        ),
        LeftFor::Autoscaled => by_hand(
            Reason::Autoscaled,
            "the autoscaler made their servers in no group, so no destroy deletes them",
            "delete those servers in the cloud, once the autoscaler has stopped",
        ),
        LeftFor::NoCascade => by_hand(
            Reason::NoCascade,
            "the GitOps object that applied them was deleted, and left them",
            "nothing, if they are meant to stay. Otherwise delete them in a later step, while their controllers run",
        ),
        LeftFor::NotKept(loss) => by_hand(
            Reason::NotKept,
            &format!("the clean-up leaves them, but their data is lost, since {loss}"),
            "if that data matters, copy it elsewhere before the destroy",
        ),
        LeftFor::DnsRecords(controller, why) => {
            let why = match why {
                RecordsStay::Policy => "its policy never removes a record",
                RecordsStay::NotRunning => "it does not run",
                RecordsStay::Interval => "its next sync is too far off to wait for",
            };
            by_hand(
                Reason::DnsRecord,
                &format!("they go, and {controller} leaves their DNS records, since {why}"),
                "remove those records, and the TXT records that mark them, from the zone",
            )
        }
        LeftFor::OtherCluster(cluster) => by_hand(
            Reason::OutOfBounds,
            &format!(
                "they apply to the cluster {cluster}. They are removed, and all that they applied stays there"
            ),
            "nothing, if that is meant to stay. Otherwise remove it from that cluster",
        ),
        LeftFor::CleanUp(kept) => (why_kept(kept), removal_of_kept(kept, &objects)),
        LeftFor::Release(tied) => (why_tied(tied), removal(&tied.tie, effect, &tied.targets)),
    };
    let is_marked = |it: &KeptByCleanUp| {
        it.keep_reason == KeepReason::Protected && it.for_the_sake_of.is_empty()
    };
    LeftBehind {
        reason,
        why,
        marked_protected: matches!(&cause, LeftFor::CleanUp(kept) if is_marked(kept)),
        effect,
        next_step,
        remove_with,
        objects,
    }
}

fn why_kept(kept: &KeptByCleanUp) -> (Reason, String) {
    let (mut reason, mut why, _) = explain(&kept.keep_reason);
    if !kept.for_the_sake_of.is_empty() {
        reason = Reason::Needed;
        why = format!(
            "they stay for the sake of {}: {why}",
            first_few(&kept.for_the_sake_of, 3)
        );
    }
    if let Some(by) = &kept.deleted_by {
        why += &format!(". They are deleted later, by {by}");
        if kept.are_claims && kept.keep_reason == KeepReason::Data {
            why += ", and their volumes are retained";
        } else if let Some(finalizer) = &kept.first_finalizer {
            why += &format!(". Their finalizer {finalizer} may block that");
        }
    }
    (reason, why)
}

/// The next step, and the lines for it.
fn removal_of_kept(kept: &KeptByCleanUp, objects: &[LeftObject]) -> (String, String) {
    let node_recipe = BUILT_IN
        .recipes
        .iter()
        .find(|it| it.removes_nodes && kept.are_nodes);
    let lines = match (&kept.keep_reason, node_recipe) {
        (KeepReason::Data, _) => hcl::arguments([("data", json!("delete"))]),
        (reason, _) if reason.asks_for_also_delete() => {
            hcl::arguments([("also_delete", json!(kept.also_delete))])
        }
        (KeepReason::UsedByHook(_), _) if kept.are_claims && kept.deleted_by.is_some() => {
            let advice = "their driver must outlive that, so make this release depend on the driver's, and give the driver's release a guard";
            return (advice.into(), String::new());
        }
        (KeepReason::UsedByHook(_), _) if kept.are_claims => {
            let targets: Vec<_> = objects
                .iter()
                .map(|it| (it.object.clone(), false))
                .collect();
            let (advice, steps) = removal(&Tie::Claim, Some(Effect::DestroysData), &targets);
            return (
                format!(
                    "nothing deletes them afterwards, so {advice}. Make the anchor depend on the driver's release"
                ),
                steps,
            );
        }
        // These nodes are needed only until the uninstalls are done.
        (
            KeepReason::Uninstall(_) | KeepReason::LeftToHook(_) | KeepReason::UsedByHook(_),
            Some(recipe),
        ) => {
            let step = hcl::step([("recipe", json!(recipe.name))]);
            return (
                "add this block, with depends_on on their controller's release, and make the other releases depend on it".into(),
                hcl::block("resource \"teardown_anchor\" \"nodes\"", &step),
            );
        }
        _ => String::new(),
    };
    (explain(&kept.keep_reason).2.into(), lines)
}

/// The reason, the cause and the next step.
fn explain(keep_reason: &KeepReason) -> (Reason, String, &'static str) {
    const WITH_A_STEP: &str =
        "nothing, if they are meant to stay. Otherwise delete them with a step";
    let (reason, cause, next_step) = match keep_reason {
        KeepReason::OutsideNamespaces => (
            Reason::Needed,
            "that is outside the namespaces",
            WITH_A_STEP,
        ),
        KeepReason::Protected => (
            Reason::Protected,
            "teardown/protect is set",
            "remove that annotation or label, if they may go",
        ),
        KeepReason::RunsThis => (
            Reason::Protected,
            "the teardown itself runs there",
            "run it from outside the cluster",
        ),
        KeepReason::ServesTheApi => (
            Reason::Protected,
            "the teardown reaches the API server through that address",
            "connect by another address, or remove the load balancer in the cloud",
        ),
        KeepReason::Stuck => (
            Reason::Abandoned,
            "the deletion did not finish",
            "see the step that failed",
        ),
        KeepReason::System => (Reason::System, "the cloud vendor manages that", WITH_A_STEP),
        KeepReason::OutOfBounds => (
            Reason::OutOfBounds,
            "backups, snapshots and other clusters are never deleted",
            WITH_A_STEP,
        ),
        KeepReason::Data => (
            Reason::Data,
            "data is kept",
            "to delete the data too, set this and apply before the destroy, or run `clean --data delete`",
        ),
        KeepReason::MayHoldData => (
            Reason::NotPermitted,
            "that reaches outside the cluster or is unknown, and may hold data, which is kept",
            "nothing, if they are meant to stay. To delete them and any data that they stand for, name their kind in also_delete",
        ),
        KeepReason::NotPermitted => (
            Reason::NotPermitted,
            "that reaches outside the cluster or is unknown, and also_delete leaves its kind out",
            "to delete them, set this and apply before the destroy, or give `clean` each kind with --also-delete",
        ),
        KeepReason::Unapproved => (
            Reason::NotPermitted,
            "Argo CD's sync options say that its deletion needs a confirmation",
            "to confirm it for the whole kind, set this and apply before the destroy, or give `clean` that kind with --also-delete",
        ),
        KeepReason::OwnerUnread => (
            Reason::Needed,
            "an owner could not be read",
            "grant `list` on that owner's kind",
        ),
        KeepReason::ReleaseRecord => (
            Reason::System,
            "a Helm release is left to its uninstall",
            WITH_A_STEP,
        ),
        KeepReason::TakesAStep => (
            Reason::System,
            "it takes a step to delete a Namespace, a CRD or a Node",
            WITH_A_STEP,
        ),
        KeepReason::Network => (
            Reason::Needed,
            "what stays needs the cluster's network and DNS",
            WITH_A_STEP,
        ),
        KeepReason::StoresAVolume => (
            Reason::Needed,
            "a volume that stays is stored there",
            WITH_A_STEP,
        ),
        KeepReason::LeftToHook(release) => {
            let cause = format!("that is left to the pre-delete hook of {release}");
            return (
                Reason::Needed,
                cause,
                "nothing, if that release is uninstalled next and removes them. Otherwise delete them with a step",
            );
        }
        KeepReason::UsedByHook(release) => {
            return (
                Reason::Needed,
                format!("a delete hook of {release} uses that"),
                WITH_A_STEP,
            );
        }
        KeepReason::Uninstall(release) => {
            return (
                Reason::Needed,
                format!("the uninstalls need that for a webhook or hook of {release}"),
                WITH_A_STEP,
            );
        }
    };
    (reason, cause.into(), next_step)
}

fn why_tied(tied: &TiedToRelease) -> (Reason, String) {
    let TiedToRelease { release, tie, .. } = tied;
    let (reason, mut why) = match tie {
        Tie::Served { finalizer, basis } => {
            let doubt = if *basis < Basis::Role {
                ""
            } else {
                " probably"
            };
            (
                Reason::Finalizer,
                format!(
                    "{release} is{doubt} what clears their finalizer {finalizer}, so without it their deletion hangs"
                ),
            )
        }
        Tie::OwnNamespace { finalizer } => (
            Reason::Finalizer,
            format!(
                "{release} may be what clears the finalizer {finalizer} of its own namespace, whose deletion would then hang"
            ),
        ),
        Tie::Instance => (
            Reason::Instance,
            format!(
                "the uninstall of {release} leaves their CRD, and so leaves them. Other releases may use them"
            ),
        ),
        Tie::Volume {
            is_retained: true, ..
        } => (
            Reason::Volume,
            "their reclaim policy keeps their disks".into(),
        ),
        Tie::Volume { driver, .. } => (
            Reason::Volume,
            format!("without the driver {driver} of {release}, nothing deletes their disks"),
        ),
        Tie::Claim => (
            Reason::Claim,
            format!("a StatefulSet of {release} made them, and they and their disks outlive it"),
        ),
        Tie::Hook => {
            return (
                Reason::Hook,
                format!("they are hooks of {release}, which an uninstall does not delete"),
            );
        }
        Tie::Caller { webhooks } if webhooks.is_empty() => (
            Reason::ApiService,
            format!(
                "they point at a Service of {release}, and without it no namespace can be deleted"
            ),
        ),
        Tie::Caller { webhooks } => {
            let names = first_few(webhooks, 5);
            (
                Reason::Webhook,
                format!(
                    "a Service of {release} answers for {names}, and without it the writes that this checks may fail"
                ),
            )
        }
    };
    if tied.has_pre_delete_hook {
        why += &format!(
            ". The chart's pre-delete hook {}",
            tied.hook_does.unwrap_or("may yet remove them")
        );
    }
    (reason, why)
}

/// Longer steps are only in the report.
const MOST_CHARACTERS_OF_STEPS: usize = 8000;

/// A paragraph for each. Lines to paste that several share are given once.
pub fn texts(all: &[LeftBehind]) -> Vec<String> {
    let mut given = HashSet::new();
    all.iter()
        .map(|it| it.text(!it.remove_with.is_empty() && !given.insert(&it.remove_with)))
        .collect()
}

impl LeftBehind {
    fn names(&self) -> String {
        first_few(self.objects.iter().map(|it| &it.object), 5)
    }

    fn in_the_cloud(&self) -> Option<String> {
        let ids = Vec::from_iter(
            self.objects
                .iter()
                .flat_map(|it| &it.cloud_ids)
                .map(|it| &it.id),
        );
        (!ids.is_empty()).then(|| format!("in the cloud: {}", first_few(ids, 20)))
    }

    pub fn line(&self) -> String {
        let ids = self.in_the_cloud().map(|it| format!(" ({it})"));
        format!("{}{}: {}", self.names(), ids.unwrap_or_default(), self.why)
    }

    /// Short enough to read, whatever the number of objects.
    fn text(&self, is_as_above: bool) -> String {
        let (next_step, steps) = match self.remove_with.len() <= MOST_CHARACTERS_OF_STEPS {
            _ if is_as_above => ("the same lines as above", ""),
            true => (&*self.next_step, self.remove_with.trim_end()),
            false => (
                &*self.next_step,
                "(too many to list: use one delete step with their kind and namespaces)",
            ),
        };
        let lines = [
            Some(self.names()),
            Some(format!("  why: {}", self.why)),
            self.in_the_cloud().map(|it| format!("  {it}")),
            Some(format!("  next: {next_step}")),
        ];
        let steps = steps.lines().map(|it| format!("    {it}"));
        printable_lines(&join(lines.into_iter().flatten().chain(steps), "\n"))
    }
}
