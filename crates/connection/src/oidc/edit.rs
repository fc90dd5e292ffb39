//! Replaces the tokens in a kubeconfig's text. Writing it out anew would lose its comments and layout.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::Value;
use teardown_support::text;
use teardown_support::yaml::Dialect;

use crate::profile::Tokens;

/// Every user with the old tokens gets the new ones, since the old are spent for all. An absent
/// `id-token` stays absent. `None` if the result would differ in any other way.
pub(super) fn with_tokens(file: &[u8], old: &Tokens, new: &Tokens) -> Option<Vec<u8>> {
    let mut changes = vec![("refresh-token", &old.refresh, &new.refresh)];
    if let (Some(old), Some(new)) = (&old.id, &new.id) {
        changes.push(("id-token", old, new));
    }
    let edited = in_its_encoding(file, |text| {
        (changes.iter()).fold(text, |text, (key, old, new)| replace(&text, key, old, new))
    })?;
    let mut expected = documents(file)?;
    let users = expected.first_mut()?.get_mut("users")?.as_array_mut()?;
    for user in users {
        for (key, old, new) in &changes {
            let value = user.pointer_mut(&format!("/user/auth-provider/config/{key}"));
            if let Some(value) = value.filter(|value| **value == **old) {
                *value = new.as_str().into();
            }
        }
    }
    (documents(&edited)? == expected).then_some(edited)
}

fn documents(file: &[u8]) -> Option<Vec<Value>> {
    let text = text::decode(file).ok()?;
    let json = serde_json::from_str(&text).ok().map(|json| vec![json]);
    json.or_else(|| {
        serde_saphyr::from_multiple_with_options(&text, Dialect::Credentials.options()).ok()
    })
}

/// Writes `new` as a JSON string, which is YAML too, wherever `old` is the value of `key`.
fn replace(text: &str, key: &str, old: &str, new: &str) -> String {
    let (mut edited, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(old) {
        let before = text.get(copied..start).unwrap_or_default();
        // Quotes, or the header of a block scalar, go with the old value.
        let head = before.trim_end_matches(|c: char| c.is_whitespace() || "\"'>|-".contains(c));
        let name = head.strip_suffix(':').unwrap_or_default();
        if name.trim_end_matches([' ', '"', '\'']).ends_with(key) {
            edited += &format!("{head} {}", Value::from(new));
            copied = start + old.len() + usize::from(before.ends_with(['"', '\'']));
        }
    }
    edited + text.get(copied..).unwrap_or_default()
}

/// Unlike [`text::decode`], this keeps the byte order mark and the line ends.
fn in_its_encoding(file: &[u8], edit: impl FnOnce(String) -> String) -> Option<Vec<u8>> {
    let encoding = Encoding::for_bom(file).map_or(UTF_8, |(encoding, _)| encoding);
    let edited = edit(
        encoding
            .decode_without_bom_handling_and_without_replacement(file)?
            .into(),
    );
    // encoding_rs reads UTF-16 and does not write it.
    let wide = |bytes: fn(u16) -> [u8; 2]| edited.encode_utf16().flat_map(bytes).collect();
    Some(match encoding {
        _ if encoding == UTF_16LE => wide(u16::to_le_bytes),
        _ if encoding == UTF_16BE => wide(u16::to_be_bytes),
        _ => edited.into_bytes(),
    })
}

#[cfg(test)]
mod tests {
    use std::iter::once;

    use super::*;

    fn edit(file: &[u8]) -> Option<Vec<u8>> {
        let tokens = |id: &str, refresh: &str| Tokens {
            id: Some(id.into()),
            refresh: refresh.into(),
        };
        with_tokens(file, &tokens("old", "r/1"), &tokens("new", "#2: '"))
    }

    fn yaml(config: &str) -> String {
        format!(
            "\u{feff}# é old\r\nusers:\r\n- name: old\r\n  user:\r\n   auth-provider:\r\n    config:\r\n     {config}\r\n"
        )
    }

    #[test]
    fn only_the_tokens_change_however_they_are_written() {
        let encodings: [fn(&str) -> Vec<u8>; 3] = [
            |text| text.into(),
            |text| {
                once(0xfeff)
                    .chain(text.encode_utf16())
                    .flat_map(u16::to_le_bytes)
                    .collect()
            },
            |text| {
                once(0xfeff)
                    .chain(text.encode_utf16())
                    .flat_map(u16::to_be_bytes)
                    .collect()
            },
        ];
        let json = |config| {
            format!(
                "{{\t\"users\": [{{\"user\": {{\"auth-provider\": {{\"config\": {config}}}}}}}]}}"
            )
        };
        for (before, after) in [
            (
                yaml("id-token: old # mine"),
                yaml("id-token: \"new\" # mine"),
            ),
            (
                yaml("id-token: >-\r\n       old"),
                yaml("id-token: \"new\""),
            ),
            (
                yaml("{refresh-token: 'r/1', x: y}"),
                yaml("{refresh-token: \"#2: '\", x: y}"),
            ),
            (
                json(r#"{"id-token":"old"}"#),
                json(r#"{"id-token": "new"}"#),
            ),
        ] {
            for encode in encodings {
                assert_eq!(edit(&encode(&before)), Some(encode(&after)), "{before}");
            }
        }
    }

    #[test]
    fn an_edit_that_would_miss_a_token_or_change_more_is_not_made() {
        for config in [
            r#"refresh-token: "r\/1""#,
            "{id-token: old, my-id-token: old}",
        ] {
            assert_eq!(edit(yaml(config).as_bytes()), None, "{config}");
        }
    }
}
