//! The commands that delete what is proven to be left, for a person to read and run.

use teardown_support::shell;
use teardown_support::words::{join, printable};

use super::inventory::Item;
use super::judge::ClusterResult;
use super::placeholders::{Placeholders, names_in};
use crate::catalog::clouds::{Cloud, ResourceType};

const HEAD: &str = "#!/bin/sh
# Read this before you run it. It goes on past a command that fails, so run verify again afterwards.
export AWS_PAGER=

# A deleted load balancer's interfaces outlive it by some minutes.
patiently() {
  tries=1
  until \"$@\"; do
    [ \"$tries\" -lt 30 ] || return 1
    tries=$((tries + 1))
    sleep 20
  done
}
";

pub enum Commands {
    /// With why.
    None(&'static str),
    Some {
        lines: Vec<String>,
        destroy_data: bool,
    },
}

fn line(cloud: &Cloud, words: Vec<String>, known: &Placeholders) -> Option<String> {
    let options = known.command(&cloud.options).ok()?;
    Some(shell::command(
        [vec![cloud.client.clone()], words, options].concat(),
    ))
}

pub fn account_check(cloud: &Cloud, known: &Placeholders) -> Option<String> {
    let (ask, wanted) = (
        line(cloud, cloud.account.clone()?, known)?,
        known.fill("{account}").pop()?,
    );
    Some(format!(
        "[ \"$({ask})\" = '\"{wanted}\"' ] || {{ echo 'This is for the account {wanted}.' >&2; exit 1; }}"
    ))
}

pub fn commands(cloud: &Cloud, kind: &ResourceType, item: &Item, known: &Placeholders) -> Commands {
    let mut known = known.for_commands();
    known.add("id", [item.id.clone()]);
    let fields = kind
        .delete
        .iter()
        .flatten()
        .flat_map(|it| names_in(it))
        .filter(|it| it.starts_with('/'));
    fields.for_each(|it| known.add(it, item.get(it)));
    let place = ["zone", "region"].iter().find_map(|it| {
        Some(format!(
            "{it}={}",
            item.body[it].as_str()?.rsplit('/').next()?
        ))
    });
    known.add("scope", [place.unwrap_or("global".into())]);
    let wrapper = if kind.is_retried { "patiently " } else { "" };
    let lines = kind.delete.iter().map(|words| {
        Some(format!(
            "{wrapper}{}",
            line(cloud, known.command(words).ok()?, &known)?
        ))
    });
    let lines = Vec::from_iter(lines);
    // An earlier command may not apply, as for a profile with no role.
    match lines.last() {
        Some(Some(_)) => Commands::Some {
            lines: lines.into_iter().flatten().collect(),
            destroy_data: kind.holds_data,
        },
        _ => Commands::None("its name is not a plain identifier"),
    }
}

pub fn of(results: &[ClusterResult], deletes_data: bool) -> String {
    let comment = |text: String| format!("# {}", printable(&text).replace(['\n', '\r'], " "));
    let mut lines = vec![HEAD.to_owned()];
    for result in results {
        lines.extend(
            result
                .could_not_ask
                .iter()
                .map(|it| comment(format!("Could not ask: {it}"))),
        );
        lines.extend(
            result
                .not_searched
                .iter()
                .map(|it| comment(format!("Nothing is deleted, since {it}"))),
        );
        lines.extend(result.findings.first().and(result.account_check.clone()));
        for it in &result.findings {
            let left = |why| comment(format!("Left: {} {}, since {why}", it.r#type, it.id));
            match &it.commands {
                Commands::None(why) => lines.push(left(*why)),
                Commands::Some {
                    destroy_data: true, ..
                } if !deletes_data => {
                    lines.push(left("it holds data. To delete that too, add --delete-data"))
                }
                Commands::Some { lines: own, .. } => {
                    lines.push(comment(format!("{}: {}", it.r#type, it.why)));
                    lines.extend_from_slice(own);
                }
            }
        }
    }
    join(lines, "\n") + "\n"
}
