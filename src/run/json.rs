//! The JSON that people and pipelines read. Text from the cluster cannot steer what shows it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};
use teardown_support::words::is_unprintable;

/// Indented, and ended with a line break.
pub fn write(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    let formatter = Escaping(PrettyFormatter::new());
    value.serialize(&mut Serializer::with_formatter(&mut out, formatter))?;
    writeln!(out)
}

/// What [`write`] writes.
pub fn pretty(value: &impl Serialize) -> io::Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes, value)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

pub fn one_line(value: &serde_json::Value) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, Escaping(CompactFormatter));
    value
        .serialize(&mut serializer)
        .expect("any value can be written to memory");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// JSON itself demands escapes only for the C0 controls.
struct Escaping<F>(F);

macro_rules! delegate {
    ($($method:ident($($first:ident)?)),+) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.0.$method(out $(, $first)?)
        }
    )+};
}

impl<F: Formatter> Formatter for Escaping<F> {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        for piece in text.split_inclusive(is_unprintable) {
            match piece.char_indices().next_back() {
                Some((at, last)) if is_unprintable(last) => {
                    write!(out, "{}\\u{:04x}", &piece[..at], u32::from(last))?
                }
                _ => out.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }

    delegate! {
        begin_array(), end_array(), begin_array_value(first), end_array_value(),
        begin_object(), end_object(), begin_object_key(first), begin_object_value(), end_object_value()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn controls_are_escaped_and_nothing_else_changes() {
        let value = json!({"\u{202e}k": ["é\u{9b}\u{7f}\n\u{2066}\u{200f}x\u{2028}"]});
        let line = one_line(&value);
        assert_eq!(
            line,
            r#"{"\u202ek":["é\u009b\u007f\n\u2066\u200fx\u2028"]}"#
        );
        assert_eq!(line.parse::<Value>().unwrap(), value);
        let plain = json!({"a": [1, {"b": "é\"😀"}, []], "c": {}});
        assert_eq!(pretty(&plain).unwrap(), format!("{plain:#}\n"));
    }
}
