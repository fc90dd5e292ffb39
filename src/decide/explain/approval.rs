//! Deletions that a controller holds until a person approves them.

use jiff::Timestamp;

use crate::plan::catalog::behaviour::KNOWN;
use crate::plan::object::Fetched;

/// The annotation that a terminating object lacks.
pub fn missing_approval(whole: &Fetched) -> Option<&'static str> {
    let deleted = whole.metadata.deletion_timestamp?;
    let mut rules = KNOWN.approved.iter();
    let rule = rules.find(|it| it.kind.is(&whole.kind) && it.fields.matches(&whole.body))?;
    let given = whole.metadata.annotation(&rule.annotation);
    let given = given.and_then(|it| it.parse::<Timestamp>().ok());
    given
        .is_none_or(|it| it < deleted)
        .then_some(&rule.annotation)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::testing::Sample;

    #[test]
    fn only_a_time_since_the_delete_approves_it() {
        let key = "argocd.argoproj.io/deletion-approved";
        for (needs_it, given, is_missing) in [
            (false, None, false),
            (true, None, true),
            (true, Some("true"), true),
            (true, Some("2026-01-01T00:00:00Z"), true),
            (true, Some("2026-01-02T00:00:00Z"), false),
        ] {
            let status = json!({"resources": [{}, {"requiresDeletionConfirmation": needs_it}]});
            let Sample(mut whole) = Sample::of("Application", "a")
                .with("status", status)
                .ending_at("2026-01-02T00:00:00Z".parse().unwrap());
            whole
                .metadata
                .annotations
                .extend(given.map(|it| (key.into(), it.into())));
            assert_eq!(
                missing_approval(&whole),
                is_missing.then_some(key),
                "{given:?}"
            );
        }
    }
}
