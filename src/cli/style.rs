//! Colour and output for every command.
//!
//! Commands always paint their text. The streams strip the colour again when they are not a
//! terminal or `NO_COLOR` is set.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use teardown_support::words::printable;

use super::status::Failure;

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// Lines to copy.
pub const CODE: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Paints each line on its own, so that pagers and CI logs keep the colour.
pub fn code_block(indent: usize, code: &str) -> String {
    code.lines()
        .map(|line| format!("{:indent$}{}\n", "", paint(CODE, line)))
        .collect()
}

/// A word that is longer than `width` gets a line of its own.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn notes(warnings: &[String]) -> String {
    let note = |warning: &String| format!("{} {}\n", paint(WARN, "note:"), printable(warning));
    warnings.iter().map(note).collect()
}

/// Writes to standard output. A reader that has left, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, where a failure has nowhere left to be reported.
pub fn eprint(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
