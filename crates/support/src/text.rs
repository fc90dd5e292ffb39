//! Text files as people's editors and shells save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::problem::Invalid;

/// The largest input file. Readers take one byte more, so that [`decode`] can refuse the rest unread.
pub const MAX_INPUT_BYTES: usize = 16 << 20;

/// Parsed, a selector takes up to fifty times its length.
const LONGEST_ARGUMENT: usize = 1 << 20;

pub fn check_argument(text: &str) -> Result<(), Invalid> {
    match text.len() > LONGEST_ARGUMENT {
        true => Err(Invalid(format!(
            "is longer than the limit of {} MiB",
            LONGEST_ARGUMENT >> 20
        ))),
        false => Ok(()),
    }
}

/// Why some bytes are not usable as text. Never quotes them: they may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error("it is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20)]
    TooLarge,
    #[error("line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8")]
    Encoding { line: usize },
}

/// Decodes UTF-8, or UTF-16 with its byte order mark. Drops the mark, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(TextError::TooLarge);
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|it| it == '\0' || (is_malformed && it == char::REPLACEMENT_CHARACTER)) {
        Some(at) => Err(TextError::Encoding {
            line: 1 + text[..at].matches('\n').count(),
        }),
        None => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    decode(&bytes).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        let marked = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        marked.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for saved in [
            "a: é\nb\n",
            "a: é\r\nb\r\n",
            "a: é\rb\r",
            "\u{feff}a: é\r\nb\n",
        ] {
            let utf8 = saved.as_bytes().to_vec();
            for bytes in [
                utf8,
                wide(saved, u16::to_le_bytes),
                wide(saved, u16::to_be_bytes),
            ] {
                assert_eq!(decode(&bytes).as_deref(), Ok("a: é\nb\n"), "{bytes:?}");
            }
        }
    }

    #[test]
    fn other_bytes_are_refused_with_their_line() {
        let cases: [(&[u8], usize); 4] = [
            (b"a\ncaf\xe9\n", 2),
            (b"ab\n\n\0", 3),
            (b"\xff\xfea\0\n\0b", 2),
            (b"\xff\xfe\x00\xd8a\0", 1),
        ];
        for (bytes, line) in cases {
            assert_eq!(
                decode(bytes),
                Err(TextError::Encoding { line }),
                "{bytes:?}"
            );
        }
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        assert_eq!(
            decode(&vec![b' '; MAX_INPUT_BYTES + 1]),
            Err(TextError::TooLarge)
        );
    }
}
