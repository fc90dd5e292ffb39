//! What a run may do beyond its steps' own writes, for whoever is asked to agree to it.

use std::collections::BTreeMap;

use teardown_support::words::{join, printable};

use crate::api::Glob;
use crate::catalog;
use crate::cli::style::{WARN, paint};
use crate::config::{Plan, Policy, Repair};

pub fn text(plan: &Plan) -> String {
    let steps = plan.steps.iter().map(|it| &it.policy);
    let policies: Vec<_> = steps
        .chain(plan.cleaning.iter().map(|it| &it.policy))
        .collect();
    let mut steps_by_line = BTreeMap::<_, Vec<_>>::new();
    for (index, policy) in policies.iter().enumerate() {
        for line in lines(policy) {
            let steps = steps_by_line.entry(line).or_default();
            steps.push(index + 1);
            steps.dedup();
        }
    }
    if steps_by_line.is_empty() {
        return "\nIt forces no finalizer, and makes no repair.\n".into();
    }
    let line = |(line, steps): (String, Vec<usize>)| match steps.len() == policies.len() {
        true => format!("  {}\n", printable(&line)),
        false => format!("  {} (step {})\n", printable(&line), join(steps, ", ")),
    };
    let lines: String = steps_by_line.into_iter().map(line).collect();
    format!(
        "\n{}\n{lines}",
        paint(WARN, "If something is stuck, it may also:")
    )
}

fn lines(policy: &Policy) -> Vec<String> {
    let mut lines = Vec::new();
    if policy.force {
        lines.push("force finalizers that are known to be harmless".into());
        lines.extend(policy.force_finalizers.iter().map(force));
    }
    lines.extend(
        policy
            .repair
            .iter()
            .map(|it| format!("repair {it}: {}", effect(*it))),
    );
    lines
}

fn force(finalizers: &Glob) -> String {
    match finalizers.exact().map(catalog::leak) {
        Some(Some(leak)) => format!("force {finalizers}, which may leak {leak}"),
        Some(None) => format!("force {finalizers}"),
        None => format!(
            "force every finalizer that matches {finalizers}, which may leak whatever they guard"
        ),
    }
}

fn effect(repair: Repair) -> &'static str {
    match repair {
        Repair::Webhooks => "ignore the failures of a dead admission webhook",
        Repair::ApiServices => "delete an APIService whose Service is gone",
        Repair::ConversionWebhooks => "switch off a dead conversion webhook",
        Repair::DeadNodePods => "remove pods from dead nodes, where they may still run",
        Repair::Namespaces => "finalize an empty namespace",
    }
}
