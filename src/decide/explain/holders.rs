//! Advice on finalizers: who should clear them, and how to do without.

use std::collections::BTreeSet;

use super::Server;
use super::advice::{Advice, GO_ON};
use super::commands::kubectl;
use crate::decide::gate::{MustStay, Refusal};
use crate::decide::select::WaitOnly;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::{self, Permission};
use crate::plan::object::PROTECT_ANNOTATION;
use crate::plan::words::{first_few, join};

type Judged = (Box<str>, Permission);

impl Advice<'_> {
    pub(super) fn finalizers(&mut self, finalizers: &[Judged], refusal: Option<Refusal>) -> String {
        let first = match self.evidence.missing_approval {
            Some(annotation) if self.evidence.controller_is_dead != Some(true) => format!(
                "if its resources may go, annotate it with {annotation} set to the current time, in RFC 3339"
            ),
            _ => self.revive("its controller"),
        };
        match (refusal, self.permission_to_force(finalizers)) {
            (Some(refusal @ Refusal::Itself(MustStay::Protected)), permission) => {
                // The variables are of no use until a person has done the first part.
                self.remedy.force_finalizers.clear();
                let then = permission.unwrap_or("repeat this".into());
                format!("{first}. {}, and {then}", self.never_forced(refusal))
            }
            (Some(refusal), _) => {
                self.remedy.force_finalizers.clear();
                format!("{first}. {}", self.never_forced(refusal))
            }
            (None, Some(permission)) => format!("{first}. Or {permission}"),
            (None, None) => {
                format!("{first}. Otherwise a teardown forces it once it has stalled for `timeout`")
            }
        }
    }

    /// Nothing if the step may force them all already.
    pub(super) fn permission_to_force(&mut self, finalizers: &[Judged]) -> Option<String> {
        let unlisted = finalizers.iter().filter(|it| it.1 == Permission::NotListed);
        let unlisted: Vec<_> = unlisted.map(|it| it.0.to_string()).collect();
        let (mut variables, mut arguments) = (Vec::new(), Vec::new());
        if !self.step.policy.force && !finalizers.is_empty() {
            variables.push("TEARDOWN_FORCE=true".to_owned());
            arguments.push("force = true".to_owned());
        }
        if !unlisted.is_empty() {
            variables.push(format!(
                "TEARDOWN_FORCE_FINALIZERS={}",
                join(&unlisted, ",")
            ));
            arguments.push(format!("force_finalizers = {unlisted:?}"));
        }
        variables.first()?;
        self.remedy.force_finalizers = unlisted;
        let leaks: BTreeSet<_> = finalizers
            .iter()
            .filter_map(|it| catalog::leak(&it.0))
            .collect();
        let cost = (!leaks.is_empty()).then(|| format!(", which may leak {}", join(leaks, "; ")));
        Some(format!(
            "permit force: repeat this with {} (as an argument, {}){}",
            join(variables, " "),
            join(arguments, " and "),
            cost.unwrap_or_default()
        ))
    }

    /// How to get whoever should act to do so. `unknown` is its name if nothing tells.
    pub(super) fn revive(&self, unknown: &str) -> String {
        let evidence = self.evidence;
        let named = first_few(&self.step.controllers, 3);
        let read_the_log = |of: &str| match self.node_is_dead() {
            // More time does not bring a node back.
            true => format!("read the log of {of}"),
            false => format!(
                "read the log of {of}; if it is only slow, {}",
                self.more_time(600)
            ),
        };
        let mut above = self.first().into_iter().flat_map(|it| &it.holds_up);
        let home = above.find(|it| Builtin::Namespace.is(&it.kind));
        let elsewhere =
            home.map(|it| format!(" (not in {}, where no pod can start any more)", it.name));
        let again = format!("install it again{}", elsewhere.unwrap_or_default());
        match (&evidence.server, evidence.controller_is_dead) {
            (
                Some(Server::Found {
                    workloads,
                    is_running,
                    is_certain,
                }),
                named_is_dead,
            ) if *is_certain || named_is_dead.is_none() => {
                let workloads = first_few(workloads, 3);
                let doubt = if *is_certain {
                    ""
                } else {
                    "if that is its controller, "
                };
                match is_running {
                    true => format!("{doubt}{}", read_the_log(&workloads)),
                    false => format!("{doubt}bring {workloads} back"),
                }
            }
            (Some(Server::Uninstalled(release)), None | Some(true)) => {
                format!("the release {release} is uninstalled, so {unknown} is gone: {again}")
            }
            (_, Some(true)) if evidence.controller_is_missing => {
                format!("the controller {named} is gone: {again}")
            }
            (_, Some(true)) => format!("bring the controller {named} back"),
            (Some(Server::Absent(name)), Some(false)) => {
                format!(
                    "if {name} is uninstalled, {again}. If not, {}",
                    read_the_log("it")
                )
            }
            (Some(Server::Absent(name)), None) => {
                format!("{name} seems to be uninstalled: {again}")
            }
            (_, Some(false)) => read_the_log(&named),
            (_, None) => format!(
                "nothing tells where {unknown} runs: start it or, if it is uninstalled, {again}"
            ),
        }
    }

    pub(super) fn never_forced(&mut self, refusal: Refusal) -> String {
        self.needs_a_person = true;
        let why = match refusal {
            Refusal::Itself(MustStay::Protected) => return self.unprotect(),
            Refusal::Itself(MustStay::Kept) => "It is kept, so it is never forced",
            Refusal::Itself(MustStay::OutsideNamespaces) => {
                "It is outside the step's namespaces, so it is never forced"
            }
            Refusal::Dependent(MustStay::Protected) => {
                "It is not forced, since that would delete a protected dependent. If that may go, remove its teardown/protect annotation or label"
            }
            Refusal::Dependent(MustStay::Kept) => {
                "It is not forced, since that would delete a kept dependent"
            }
            Refusal::Dependent(MustStay::OutsideNamespaces) => {
                "It is not forced, since that would delete a dependent outside the step's namespaces"
            }
            Refusal::WaitOnly(WaitOnly::Unqualified) => {
                "To allow force on cluster-scoped objects, give the step `names` or `labels`, and apply"
            }
            Refusal::WaitOnly(WaitOnly::Unattributed) => {
                "Nothing proves that it is this step's to remove, so it is never forced"
            }
            Refusal::Unchecked => "It is not forced until all that would go with it is known",
        };
        format!("{why}. To leave it, {GO_ON}")
    }

    fn unprotect(&self) -> String {
        let mark = format!(" {PROTECT_ANNOTATION}-");
        let command = |verb: &&str| Some(kubectl(verb, &self.first()?.object, &mark));
        let commands: Vec<_> = self
            .evidence
            .protection
            .iter()
            .filter_map(command)
            .collect();
        let how = match (commands.is_empty(), self.objects.len()) {
            (true, _) => String::new(),
            (false, 1) => format!(" with {}", join(commands, " and ")),
            (false, _) => format!(" from each, as with {}", join(commands, " and ")),
        };
        format!(
            "It is protected, so it is never forced. If it may go, remove the mark {PROTECT_ANNOTATION}{how}"
        )
    }
}

pub fn held_by<'a>(finalizers: impl Iterator<Item = &'a str>) -> String {
    let describe = |finalizer: &str| match catalog::look_up(finalizer) {
        Some(entry) => format!("the finalizer {finalizer} of {}", entry.owner),
        None => format!("the finalizer {finalizer}"),
    };
    join(finalizers.map(describe), " and ")
}
