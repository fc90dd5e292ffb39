//! Shows what an exec plugin says on standard error while it waits, such as a device code.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use teardown_support::words::printable;

/// How the tokens of OIDC issuers, EKS and GKE begin.
const TOKEN_STARTS: [&str; 3] = ["eyJ", "k8s-aws-v1.", "ya29."];

/// Shows one line, and says whether a person may be reading.
pub(super) type Screen = Arc<dyn Fn(&str) -> bool + Send + Sync + RefUnwindSafe>;

/// A position in a plugin's standard error, which only grows.
#[derive(Default)]
pub(super) struct Prompt {
    shown: usize,
    seen: usize,
}

impl Prompt {
    /// The lines to show now. An unfinished one is held for one call, in case its end follows.
    pub fn next_lines(&mut self, stderr: &[u8]) -> Vec<String> {
        let whole = (stderr.iter().rposition(|byte| *byte == b'\n')).map_or(0, |at| at + 1);
        let end = match whole.max(self.shown) {
            start if start < self.seen => stderr.len(),
            start => start,
        };
        let text = String::from_utf8_lossy(stderr.get(self.shown..end).unwrap_or_default());
        (self.shown, self.seen) = (end, stderr.len());
        text.split(['\n', '\r'])
            .map(|line| anstream::adapter::strip_str(line).to_string())
            .filter(|line| !line.trim().is_empty())
            .map(|line| printable(&without_tokens(&line.replace('\t', " "))))
            .collect()
    }
}

/// A script that traces its commands prints its token on standard error too.
pub(super) fn without_tokens(text: &str) -> String {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
    let hide = |piece: &str| {
        let word = piece.trim_end_matches(ends_word);
        // Without a dot it is mere base64, such as the `state` in a login URL.
        match word.contains('.') && TOKEN_STARTS.iter().any(|it| word.starts_with(it)) {
            true => piece.replacen(word, "(token)", 1),
            false => piece.to_owned(),
        }
    };
    text.split_inclusive(ends_word).map(hide).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_shown_once_even_if_it_never_ends() {
        let (mut prompt, mut stderr) = (Prompt::default(), String::new());
        let turns: [(&str, &[&str]); 5] = [
            ("\x1b[1mOpen\x1b[0m this\r\n\nCo", &["Open this"]),
            ("de: 12\nWaiting", &["Code: 12"]),
            (".", &["Waiting."]),
            ("", &[]),
            (
                "\n+ T='eyJh.eyJp.c2-ln' ?state=eyJh\n",
                &["+ T='(token)' ?state=eyJh"],
            ),
        ];
        for (more, expected) in turns {
            stderr += more;
            assert_eq!(prompt.next_lines(stderr.as_bytes()), expected);
        }
    }
}
