//! Wording that messages share.

use std::fmt::Display;

/// Whether it could steer a terminal, or break or reorder a line.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from outside, with its unprintable characters spelled out.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Like [`printable`], and keeps the line breaks.
pub fn printable_lines(text: &str) -> String {
    join(
        text.lines()
            .map(|line| printable(&line.replace('\t', "  "))),
        "\n",
    )
}

/// A message from the cluster as one line of bounded length.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 600;
    let text = join(text.split_whitespace(), " ");
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", printable(&text[..end])),
        None => printable(&text),
    }
}

/// `a, b, c and 7 more`.
pub fn first_few<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = join(items.by_ref().take(most), ", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, between: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(between)
}

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let furthest = (typed.len() / 3).max(1);
    let length = typed.chars().count();
    candidates
        .into_iter()
        .filter(|candidate| length <= candidate.len() + furthest)
        .map(|candidate| (strsim::damerau_levenshtein(typed, candidate), candidate))
        .filter(|(distance, _)| *distance <= furthest)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_survives() {
        for (text, expected) in [
            ("plain é", "plain é"),
            ("a\x1b[2Jb", r"a\u{1b}[2Jb"),
            ("a\r\nb\tc", r"a\r\nb\tc"),
            ("\u{9b}31m\u{202e}\0", r"\u{9b}31m\u{202e}\u{0}"),
        ] {
            assert_eq!(printable(text), expected);
        }
        assert_eq!(printable_lines("a\x07\r\nb"), "a\\u{7}\nb");
        assert_eq!(excerpt(" a\r\n\tb "), "a b");
    }

    #[test]
    fn long_things_are_cut() {
        assert_eq!(first_few(1..=2, 2), "1, 2");
        assert_eq!(first_few(1..=9, 2), "1, 2 and 7 more");
        assert_eq!(excerpt(&"é".repeat(700)).chars().count(), 603);
    }
}
