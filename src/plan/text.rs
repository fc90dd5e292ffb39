//! Text files as people's editors and shells save them.

use super::problem::Invalid;

/// The largest input file. Readers take one byte more, so that [`decode`] can refuse the rest unread.
pub const MAX_INPUT_BYTES: usize = 16 << 20;

/// Parsed, a selector takes up to fifty times its length.
const LONGEST_ARGUMENT: usize = 1 << 20;

pub(crate) fn check_argument(text: &str) -> Result<(), Invalid> {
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

/// Decodes UTF-8 or UTF-16, drops the byte order mark, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(TextError::TooLarge);
    }
    // Without a mark, UTF-16 shows in the zero half of its first character, which is ASCII.
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => utf8(bytes)?,
    };
    if let Some((before, _)) = text.split_once('\0') {
        return Err(invalid_after(before.as_bytes()));
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf8(bytes: &[u8]) -> Result<String, TextError> {
    str::from_utf8(bytes)
        .map(str::to_owned)
        .map_err(|error| invalid_after(&bytes[..error.valid_up_to()]))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, TextError> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid_after(text.as_bytes()))?);
    }
    match odd_byte {
        [] => Ok(text),
        _ => Err(invalid_after(text.as_bytes())),
    }
}

fn invalid_after(valid: &[u8]) -> TextError {
    let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
    TextError::Encoding { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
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
