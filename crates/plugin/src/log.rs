//! Writes logs as the JSON lines that the CLI files under their level in `TF_LOG`.

use std::fmt;
use std::io::Write;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub(super) fn install() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let level = level(&variable("TF_LOG_PROVIDER"), &variable("TF_LOG"));
    // A subscriber that the caller has installed stays.
    let _ = tracing::subscriber::set_global_default(subscriber(level, std::io::stderr));
}

fn level(for_providers: &str, general: &str) -> LevelFilter {
    match (for_providers, general) {
        ("", "") => LevelFilter::OFF,
        // As in the CLIs, any word that is not a level means everything.
        ("", name) | (name, _) => name.parse().unwrap_or(LevelFilter::TRACE),
    }
}

fn subscriber<W>(level: LevelFilter, output: W) -> impl Subscriber + Send + Sync
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    // Every crate of this workspace has this prefix. Dependencies log headers and bodies, which hold secrets.
    let own_events = Targets::new().with_target("teardown", level);
    tracing_subscriber::registry()
        .with(JsonLines(output))
        .with(own_events)
}

struct JsonLines<W>(W);

impl<S: Subscriber, W: for<'a> MakeWriter<'a> + 'static> Layer<S> for JsonLines<W> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields(Map::new());
        let level = event.metadata().level().as_str().to_lowercase();
        fields.0.insert("@level".into(), level.into());
        // The CLI takes exactly six decimals, and shows any other line as raw text.
        fields.0.insert(
            "@timestamp".into(),
            format!("{:.6}", jiff::Timestamp::now()).into(),
        );
        event.record(&mut fields);
        let line = format!("{}\n", Value::Object(fields.0));
        // Stderr is closed once the CLI is gone.
        let _ = self.0.make_writer().write_all(line.as_bytes());
    }
}

struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        let name = match field.name() {
            "message" => "@message",
            name => name,
        };
        self.0.insert(name.into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_provider_variable_wins() {
        for (for_providers, general, expected) in [
            ("", "", LevelFilter::OFF),
            ("", "WARN", LevelFilter::WARN),
            ("", "JSON", LevelFilter::TRACE),
            ("debug", "ERROR", LevelFilter::DEBUG),
            ("off", "TRACE", LevelFilter::OFF),
        ] {
            assert_eq!(level(for_providers, general), expected);
        }
    }

    #[test]
    fn writes_only_our_events_at_the_level() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = subscriber(LevelFilter::INFO, file.reopen().unwrap());
        tracing::subscriber::with_default(subscriber, || {
            tracing::warn!(kind = "Pod", "two\nlines");
            tracing::debug!("too fine");
            tracing::error!(target: "hyper", "a token");
        });
        let written = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!(written.lines().count(), 1);
        let mut line: Map<String, Value> = serde_json::from_str(&written).unwrap();
        let time = line.remove("@timestamp").unwrap();
        assert_eq!(
            time.as_str().unwrap().len(),
            "2006-01-02T15:04:05.000000Z".len()
        );
        let expected =
            serde_json::json!({"@level": "warn", "@message": "two\nlines", "kind": "Pod"});
        assert_eq!(Value::Object(line), expected);
    }
}
