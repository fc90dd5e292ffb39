//! external-dns has no finalizer. It removes a record at its next sync, and its flags say when that is.
//! <https://github.com/kubernetes-sigs/external-dns/blob/master/docs/flags.md>

use std::time::Duration;

use serde_json::Value;

use crate::api::Span;
use crate::catalog;
use crate::model::installation::image_name;

#[derive(Clone, Debug, PartialEq)]
pub struct DnsSync {
    /// How long until it has removed a record whose source has gone. `None` if it never does.
    pub removes_within: Option<Duration>,
    domains: Vec<String>,
}

impl DnsSync {
    pub fn of(workload: &Value) -> Option<Self> {
        let containers = workload["spec"]["template"]["spec"]["containers"].as_array()?;
        let is_it = |it: &&Value| {
            image_name(it).is_some_and(|it| catalog::has(|file| &file.dns_images, it))
        };
        let container = containers.iter().find(is_it)?;
        let last = |flag| values(container, flag).pop();
        let is_set = |flag| last(flag).is_some_and(|it| !matches!(it, "false" | "0"));
        let duration = |flag, default| {
            let written = last(flag).and_then(|it| it.parse().ok());
            written.map_or(Duration::from_secs(default), |Span(it)| it)
        };
        let mut interval = duration("interval", 60);
        if is_set("events") {
            interval = interval.min(duration("min-event-sync-interval", 5).saturating_mul(2));
        }
        let sync = (interval / 4).clamp(Duration::from_secs(1), Duration::from_secs(15));
        let removes = last("policy").is_none_or(|it| it == "sync");
        let domains = values(container, "domain-filter").into_iter();
        (!is_set("dry-run")).then(|| Self {
            removes_within: removes.then_some(interval.saturating_add(sync)),
            domains: domains
                .map(|it| it.trim_matches('.').to_lowercase())
                .collect(),
        })
    }

    pub fn manages(&self, name: &str) -> bool {
        let is_under = |domain: &String| {
            let rest = name.strip_suffix(domain);
            domain.is_empty() || rest.is_some_and(|it| it.is_empty() || it.ends_with('.'))
        };
        self.domains.is_empty() || self.domains.iter().any(is_under)
    }
}

/// From its variable, and then from `--flag=value`, `--flag value` or a bare `--flag`.
fn values<'a>(container: &'a Value, flag: &str) -> Vec<&'a str> {
    let list = |key: &str| container[key].as_array().into_iter().flatten();
    let variable = format!("EXTERNAL_DNS_{}", flag.to_uppercase().replace('-', "_"));
    let variables = list("env").filter(|it| it["name"] == *variable);
    let mut found: Vec<_> = variables.filter_map(|it| it["value"].as_str()).collect();
    let mut words = (list("command").chain(list("args")))
        .filter_map(Value::as_str)
        .peekable();
    while let Some(word) = words.next() {
        match word.strip_prefix("--").and_then(|it| it.strip_prefix(flag)) {
            Some("") => found.push(words.next_if(|it| !it.starts_with('-')).unwrap_or("true")),
            Some(rest) => found.extend(rest.strip_prefix('=')),
            None => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sync(arguments: &str) -> Option<DnsSync> {
        let arguments = Vec::from_iter(arguments.split_whitespace());
        let env = json!([{"name": "EXTERNAL_DNS_MIN_EVENT_SYNC_INTERVAL", "value": "2s"}]);
        let container =
            json!({"image": "mirror.test/external-dns:v1", "args": arguments, "env": env});
        DnsSync::of(&json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
    }

    #[test]
    fn its_flags_say_how_long_it_needs() {
        for (arguments, expected) in [
            ("", Some(Some(75))),
            ("--policy=sync --interval=12s", Some(Some(15))),
            ("--interval 10m --intervals=1s", Some(Some(615))),
            ("--events --source=ingress", Some(Some(5))),
            ("--policy upsert-only", Some(None)),
            ("--dry-run", None),
        ] {
            let found = sync(arguments).map(|it| it.removes_within.map(|it| it.as_secs()));
            assert_eq!(found, expected, "{arguments}");
        }
    }

    #[test]
    fn it_manages_only_its_domains() {
        let sync = sync("--domain-filter=a.test --domain-filter=.b.test").unwrap();
        let found = ["a.test", "x.b.test", "xa.test"].map(|it| sync.manages(it));
        assert_eq!(found, [true, true, false]);
    }
}
