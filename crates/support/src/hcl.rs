//! Prints HCL to paste, as `terraform fmt` leaves it. Text from the cluster stays text in it.

use serde_json::Value;

use crate::words::join;

pub fn literal(value: impl Into<Value>) -> String {
    match value.into() {
        Value::Array(items) => format!("[{}]", join(items.into_iter().map(literal), ", ")),
        // HCL reads JSON, but for these two, which begin a template.
        other => other.to_string().replace("${", "$${").replace("%{", "%%{"),
    }
}

/// One line for each. One whose value is null is left out.
pub fn arguments<'a>(all: impl IntoIterator<Item = (&'a str, Value)>) -> String {
    let set: Vec<_> = all
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect();
    let column = set.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): (&str, Value)| format!("{name:column$} = {}\n", literal(value));
    set.into_iter().map(line).collect()
}

pub fn block(header: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("{header} {{\n{body}}}\n")
}

pub fn step<'a>(all: impl IntoIterator<Item = (&'a str, Value)>) -> String {
    block("step", &arguments(all))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_never_becomes_a_template() {
        let names = json!(["${file(\"x\")}", "%{ if }"]);
        assert_eq!(
            step([
                ("names", names),
                ("fields", Value::Null),
                ("force", true.into())
            ]),
            "step {\n  names = [\"$${file(\\\"x\\\")}\", \"%%{ if }\"]\n  force = true\n}\n"
        );
    }
}
