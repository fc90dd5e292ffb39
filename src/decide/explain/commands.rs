//! Commands to paste. A name from the cluster stays one word in a shell.

use crate::plan::names::NamespacedName;
use crate::plan::object::Identity;

fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/:".contains(c);
    match text.chars().all(is_plain) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// `rest` is empty, or begins with a space.
pub fn kubectl(verb: &str, id: &Identity, rest: &str) -> String {
    let namespace = id.namespace.as_ref().map(|it| format!(" -n {}", word(it)));
    let object = word(&format!("{}/{}", id.kind, id.name));
    format!(
        "`kubectl {verb} {object}{}{rest}`",
        namespace.unwrap_or_default()
    )
}

pub fn helm(verb: &str, release: &NamespacedName, rest: &str) -> String {
    let [name, namespace] = [&release.name, &release.namespace].map(|it| word(it.as_str()));
    format!("`helm {verb} {name} -n {namespace}{rest}`")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::testing::Sample;

    #[test]
    fn a_name_stays_one_word() {
        let command = |name| kubectl("get", &Sample::new(name).0.object().id, "");
        assert_eq!(command("a.b"), "`kubectl get configmaps/a.b -n home`");
        assert_eq!(
            command("a'; $(b)"),
            r"`kubectl get 'configmaps/a'\''; $(b)' -n home`"
        );
    }
}
