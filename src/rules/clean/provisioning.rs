//! Whether a provisioner is making a claim's disk. Until the volume exists, only events show it.

use std::collections::{HashMap, HashSet};

use crate::model::{Fetched, Uid};

/// The claims for which more attempts have begun than have failed.
pub fn under_way(events: &[Fetched]) -> HashSet<Uid> {
    let mut open = HashMap::<_, i64>::new();
    for event in events {
        let count = event.body["count"].as_i64().unwrap_or(1);
        // The cloud goes on with a call that the provisioner has stopped waiting for.
        let has_timed_out = event
            .text("/message")
            .is_some_and(|it| it.contains("DeadlineExceeded"));
        let attempts = open
            .entry(event.text("/involvedObject/uid").unwrap_or_default())
            .or_default();
        match event.text("/reason") {
            Some("Provisioning") => *attempts = attempts.saturating_add(count),
            Some("ProvisioningFailed") if !has_timed_out => {
                *attempts = attempts.saturating_sub(count)
            }
            _ => {}
        }
    }
    let open = open.into_iter().filter(|(_, attempts)| *attempts > 0);
    open.map(|(uid, _)| Uid(uid.into())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::testing::{Sample, names};

    #[test]
    fn an_attempt_is_under_way_until_it_has_failed() {
        let event = |(claim, reason, count, message): (&str, &str, u8, &str)| {
            let fields = [
                ("involvedObject", json!({"uid": claim})),
                ("reason", reason.into()),
                ("count", count.into()),
                ("message", message.into()),
            ];
            let add = |event: Sample, (key, value)| event.with(key, value);
            fields.into_iter().fold(Sample::of("Event", "it"), add).0
        };
        let events = [
            ("begun", "Provisioning", 1, ""),
            ("failed", "Provisioning", 3, ""),
            ("failed", "ProvisioningFailed", 3, "quota"),
            ("slow", "Provisioning", 1, ""),
            ("slow", "ProvisioningFailed", 1, "code = DeadlineExceeded"),
            ("unserved", "ExternalProvisioning", 9, ""),
        ];
        assert_eq!(names(&under_way(&events.map(event))), "begun slow");
    }
}
