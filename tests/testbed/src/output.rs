//! What a command printed, and assertions on it.

use std::time::Duration;

/// What a command printed. It displays as both streams.
#[derive(Debug)]
pub struct Output {
    /// The exit status, unless a signal ended it or it still runs.
    pub code: Option<i32>,
    /// The standard output.
    pub stdout: String,
    /// The standard error.
    pub stderr: String,
    /// How long it ran.
    pub elapsed: Duration,
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n{}", self.stdout, self.stderr)
    }
}

impl Output {
    /// Both streams on one line with single spaces, so that a match does not depend on wrapping.
    pub fn text(&self) -> String {
        unwrap_lines(&self.to_string())
    }

    /// Terraform's errors alone, unwrapped. Unlike [`Output::text`], they do not echo the plan.
    pub fn errors(&self) -> String {
        unwrap_lines(
            self.stderr
                .find("Error: ")
                .map_or("", |start| &self.stderr[start..]),
        )
    }

    /// Terraform's standard output from the first warning on, unwrapped.
    pub fn warnings(&self) -> String {
        unwrap_lines(
            self.stdout
                .find("Warning: ")
                .map_or("", |start| &self.stdout[start..]),
        )
    }

    /// The `NAME=VALUE` that starts a line of Terraform's errors or warnings, for this name.
    #[track_caller]
    pub fn offered_value(&self, name: &str) -> String {
        let text = self.to_string();
        let first_words = text
            .lines()
            .filter_map(|line| line.split_whitespace().next());
        let mut values = first_words.filter_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        match values.next() {
            Some(value) => value.to_owned(),
            None => panic!("{name} is not offered:\n{self}"),
        }
    }

    /// The first line that is a command with this program.
    #[track_caller]
    pub fn offered_command(&self, program: &str) -> String {
        let text = self.to_string();
        let mut indented = text.lines().filter(|line| line.starts_with("  "));
        match indented.find(|line| line.split_whitespace().any(|word| word == program)) {
            Some(line) => line.trim().to_owned(),
            None => panic!("no {program} command is offered:\n{self}"),
        }
    }

    /// Asserts that [`Output::text`] contains each of these.
    #[track_caller]
    pub fn mentions(&self, facts: &[&str]) -> &Self {
        self.assert_in(&self.text(), facts, "output")
    }

    /// Asserts that [`Output::errors`] contains each of these.
    #[track_caller]
    pub fn error_mentions(&self, facts: &[&str]) -> &Self {
        self.assert_in(&self.errors(), facts, "errors")
    }

    /// Asserts that [`Output::warnings`] contains each of these.
    #[track_caller]
    pub fn warning_mentions(&self, facts: &[&str]) -> &Self {
        self.assert_in(&self.warnings(), facts, "warnings")
    }

    /// Asserts that [`Output::text`] contains none of these.
    #[track_caller]
    pub fn omits(&self, facts: &[&str]) -> &Self {
        let text = self.text();
        for fact in facts {
            assert!(
                !text.contains(fact),
                "{fact:?} should not be in the output:\n{self}"
            );
        }
        self
    }

    #[track_caller]
    fn assert_in(&self, text: &str, facts: &[&str], part: &str) -> &Self {
        for fact in facts {
            assert!(
                text.contains(fact),
                "{fact:?} is not in the {part}:\n{self}"
            );
        }
        self
    }
}

fn unwrap_lines(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
