//! The destroy order as a Mermaid flowchart, with the findings marked.

use std::collections::{BTreeSet, HashMap, HashSet};

use teardown_support::words::printable;

use super::node_map::NodeMap;
use super::report::CheckReport;
use super::stack::{Stack, StackRole};

const RED: &str = "stroke:#d1242f,stroke-width:2px";

pub fn render(stack: &Stack, report: &CheckReport) -> String {
    let related: HashSet<_> = report.findings.iter().flat_map(|it| &it.related).collect();
    let shown: Vec<_> = stack
        .resources
        .iter()
        .filter(|it| !it.block.is_data)
        .filter(|it| it.role != StackRole::Cloud || related.contains(&it.block.to_string()))
        .collect();
    let mut lines = vec!["%% An arrow points to what is destroyed later.".to_owned()];
    let mut numbers = HashMap::new();
    for (number, resource) in shown.iter().enumerate() {
        let (open, close) = match resource.role {
            StackRole::Pool | StackRole::Cluster => ("[(", ")]"),
            StackRole::Guard | StackRole::Anchor | StackRole::Cleaner => ("{{", "}}"),
            StackRole::Release | StackRole::Object => ("[", "]"),
            StackRole::Cloud => ("([", "])"),
        };
        // A block's address holds no ASCII but letters, digits, `_`, `-` and `.`.
        let address = resource.block.to_string();
        lines.push(format!("n{number}{open}\"{}\"{close}", printable(&address)));
        numbers.insert(address, number);
    }

    let nodes = NodeMap::new(&stack.graph, shown.iter().map(|it| it.id).zip(0_usize..));
    let mut links = 0;
    for (from, resource) in shown.iter().enumerate() {
        let mut later = nodes.next_after(&stack.graph, resource.id);
        later.sort_unstable();
        links += later.len();
        lines.extend(later.iter().map(|to| format!("n{from} --> n{to}")));
    }

    let mut flagged = BTreeSet::new();
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by_key(|finding| &finding.address);
    for finding in findings {
        let Some(from) = numbers.get(&finding.address) else {
            continue;
        };
        for to in finding
            .related
            .iter()
            .filter_map(|address| numbers.get(address))
        {
            lines.push(format!("n{from} -. {} .- n{to}", finding.label()));
            lines.push(format!("linkStyle {links} {RED}"));
            links += 1;
        }
        flagged.insert(from);
    }
    lines.extend(
        flagged
            .iter()
            .map(|number| format!("style n{number} {RED}")),
    );
    format!("flowchart TD\n  {}\n", lines.join("\n  "))
}
