//! The errors with which a plan asks what the user means. Each says how to go on.

use teardown_plugin::Diagnostic;
use teardown_support::shell;
use teardown_support::words::join;

use super::Anchor;
use super::removal::Question;
use crate::config::Data;
use crate::provider::command::Command;
use crate::provider::input::{error, warning};
use crate::provider::session::{NoCluster, Session};
use crate::render::hazards;
use crate::rules::hazard::Forecast;

/// `findings` is what the teardown would do now, or why that is not known.
pub fn ask(anchor: &Anchor, question: Question, findings: &str) -> Diagnostic {
    let (id, (summary, why)) = (&anchor.id, describe(anchor, question));
    let teardown = match (question, anchor.cleans_a_cluster()) {
        (Question::Edited, _) => "to tear down as last applied, without the edit",
        (_, true) => "to clean the cluster",
        (_, false) => "to tear down",
    };
    let answers = format!(
        "Repeat the command with one of these. For several resources, join their ids with commas.\n\n  TEARDOWN_CLEAN={id}   {teardown}\n  TEARDOWN_FORGET={id}  to drop the resource and delete nothing"
    );
    let paragraphs = [why, &answers, other_ways(question), findings];
    error(
        &summary,
        &join(paragraphs.iter().filter(|it| !it.is_empty()), "\n\n"),
    )
}

pub fn edited(anchor: &Anchor, arguments: &[String]) -> Diagnostic {
    let mut question = ask(anchor, Question::Edited, "");
    question.summary += &format!(": {}", quoted(arguments));
    question
}

fn quoted(arguments: &[String]) -> String {
    join(arguments.iter().map(|name| format!("`{name}`")), ", ")
}

/// In place of [`ask`], where the teardown could not run.
pub fn out_of_reach(anchor: &Anchor, session: &Session, cause: &NoCluster) -> Diagnostic {
    let cleaning = clean_command(anchor, session)
        .map(|it| format!("If that cluster is going away, first empty it.{it}\n\nThen repeat"));
    let advice = match cause {
        NoCluster::Connect(_) => {
            "If the cluster is still there, restore the access and repeat the command."
        }
        _ => {
            "That happens when the provider is configured from something that the same plan removes or replaces."
        }
    };
    let detail = format!(
        "This plan would delete the resource, and cannot run its teardown: {cause}. {advice}\n\n{} the command with this, which drops the resource and deletes nothing:\n\n  TEARDOWN_FORGET={}",
        cleaning.unwrap_or("Or repeat".into()),
        anchor.id
    );
    error(
        &format!("The {} cannot reach its cluster", anchor.subject()),
        &detail,
    )
}

pub fn hazards(anchor: &Anchor, forecast: &Forecast) -> Diagnostic {
    let summary = format!(
        "The {} foresees trouble in this destroy, so nothing is deleted",
        anchor.subject()
    );
    error(&summary, &hazards_and_way_forward(anchor, forecast))
}

/// For a create or an update, so that nobody first learns of it at the destroy.
pub fn early_warning(anchor: &Anchor, forecast: &Forecast) -> Option<Diagnostic> {
    let on_failure = anchor.plan.cleaning.as_ref()?.policy.on_failure;
    let summary = format!(
        "As the cluster is now, the {} would stop a destroy at its plan",
        anchor.subject()
    );
    (forecast.stops(on_failure, false))
        .then(|| warning(&summary, &hazards_and_way_forward(anchor, forecast)))
}

fn hazards_and_way_forward(anchor: &Anchor, forecast: &Forecast) -> String {
    let mut cleaning = anchor.plan.cleaning.iter();
    let needs_consent = cleaning.any(|it| forecast.needs_consent(it.policy.on_failure));
    let way_forward = hazards::way_forward(forecast, needs_consent.then_some(&anchor.id));
    join(
        forecast
            .hazards
            .iter()
            .map(ToString::to_string)
            .chain(way_forward),
        "\n\n",
    )
}

pub fn cluster_replaced(anchor: &Anchor, session: &Session) -> Diagnostic {
    let binding = match anchor.teardown_on_replace {
        true => "",
        false => ", and binds the resource to the cluster that the apply ends with",
    };
    let detail = format!(
        "To go on, repeat the command with this. It cleans nothing{binding}:\n\n  TEARDOWN_FORGET={}\n\n{}",
        anchor.id,
        if_replaced(anchor, session)
    );
    error(
        &format!(
            "This plan may replace the cluster, and the {} could not run first",
            anchor.subject()
        ),
        &detail,
    )
}

pub fn cluster_may_be_replaced(anchor: &Anchor, session: &Session) -> Diagnostic {
    let advice = match session.address_is_unknown {
        true if session.command == Command::Test => {
            "The cluster's address is not known until the apply."
        }
        true => {
            "The cluster's address is not known until the apply, which an update can cause too. With the cluster's id in `holds`, a replacement would stop the plan."
        }
        false => {
            "Something in its `holds` is not known until the apply. With the provider configured from the cluster's outputs, a replacement would stop the plan."
        }
    };
    warning(
        &format!(
            "The {} does not run if this plan replaces its cluster",
            anchor.subject()
        ),
        &format!("{advice}\n\n{}", if_replaced(anchor, session)),
    )
}

fn if_replaced(anchor: &Anchor, session: &Session) -> String {
    let cleaning =
        clean_command(anchor, session).map(|it| format!(" In that case, empty it first.{it}"));
    format!(
        "If the plan does replace the cluster, its load balancers and disks are left behind.{}",
        cleaning.unwrap_or_default()
    )
}

/// Terraform shows no warning from the ordinary plan with which a destroy begins, so this is one line.
pub fn edits_ignored(anchor: &Anchor, arguments: &[String]) -> String {
    format!(
        "Warning: the {} has an edit to {} that is not applied. This destroy goes by what was last applied; only the TEARDOWN_* variables count at once.",
        anchor.subject(),
        quoted(arguments)
    )
}

fn describe(anchor: &Anchor, question: Question) -> (String, &'static str) {
    let subject = anchor.subject();
    match question {
        Question::Targeted => (
            format!("This destroy is only of a part, and includes the {subject}"),
            "Its teardown knows nothing of -target or -exclude, and would delete what you left out too.",
        ),
        Question::NoRefresh => (
            format!("This destroy skips the refresh, and includes the {subject}"),
            "Without a refresh the provider is not shown the configuration, which may have been edited to spare more.",
        ),
        Question::Removed => (
            format!("This plan removes the {subject}"),
            "It is no destroy, so the provider cannot tell whether what the resource would delete is going away or staying.",
        ),
        Question::BlockGone => (
            format!("The {subject} is no longer in the configuration"),
            "Its removal was never applied, and a destroy goes by the state.",
        ),
        Question::Edited => (
            format!("The {subject} has an edit that is not applied"),
            "A destroy goes by the state, so it might delete what the edit spares.",
        ),
        Question::UnknownCommand => (
            format!("Cannot tell whether the {subject} should run"),
            "The provider could not read the command line of Terraform or OpenTofu, or does not know the command or one of its options.",
        ),
    }
}

fn other_ways(question: Question) -> &'static str {
    match question {
        Question::Removed => {
            "If the block was only renamed, add a `moved` block instead. To answer for good, apply teardown_on_removal = true or false before the removal."
        }
        Question::Edited => "Or apply the edit, and then destroy.",
        Question::UnknownCommand => {
            "To tear down at every delete without asking, apply teardown_on_removal = true."
        }
        Question::Targeted | Question::NoRefresh | Question::BlockGone => "",
    }
}

/// Sentences that end with the `clean` that deletes what the resource would, and no more.
fn clean_command(anchor: &Anchor, session: &Session) -> Option<String> {
    let cleaning = anchor.plan.cleaning.as_ref()?;
    // Without the flag, the command would cover every namespace.
    if cleaning.namespaces.as_ref().is_some_and(Vec::is_empty) {
        return None;
    }
    let data = match cleaning.data {
        Data::Delete => "delete",
        Data::Keep => "keep",
    };
    let catalog = session.catalog_file.iter().flat_map(std::path::absolute);
    let flags = [
        ("--data", data.to_owned()),
        ("--also-delete", join(&cleaning.also_delete, ",")),
        (
            "--namespace",
            join(cleaning.namespaces.iter().flatten(), ","),
        ),
        ("--except", join(&cleaning.except_namespaces, ",")),
        (
            "--catalog-file",
            join(catalog.map(|it| it.display().to_string()), ""),
        ),
        ("--cluster-uid", anchor.pin.as_ref()?.to_string()),
    ];
    let set = flags.iter().filter(|(_, value)| !value.is_empty());
    let words = set.flat_map(|(flag, value)| [*flag, value.as_str()]);
    let steps = match anchor.plan.steps.is_empty() {
        true => "",
        false => " It does not run the resource's `step` blocks.",
    };
    Some(format!(
        " Run this with a kubeconfig for that cluster.{steps}\n\n  terraform-provider-teardown clean {}",
        shell::command(words)
    ))
}
