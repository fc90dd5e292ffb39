//! Commands to paste. Text from the cluster stays one word in them.

use crate::words::{join, printable};

/// One word for a POSIX shell.
pub fn word(text: &str) -> String {
    // The only text that cannot be quoted has a NUL, and printable text has none.
    let printable = printable(text);
    shlex::try_quote(&printable)
        .unwrap_or_default()
        .into_owned()
}

/// An option stays as people write it, `--name=value`, with only its value quoted.
pub fn command(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = |text: &str| match text.split_once('=').filter(|_| text.starts_with("--")) {
        Some((name, value)) => format!("{}={}", word(name), word(value)),
        None => word(text),
    };
    join(words.into_iter().map(|it| quoted(it.as_ref())), " ")
}

/// What to put before a command, so that it runs with these variables.
pub fn assignments(variables: &[(&str, String)]) -> String {
    // A comma is special only in braces, and lists are easier to read unquoted.
    let list = |value: &str| match value.split(',').all(|it| word(it) == it) {
        true => value.to_owned(),
        false => word(value),
    };
    join(
        variables
            .iter()
            .map(|(name, value)| format!("{name}={}", list(value))),
        " ",
    )
}

/// PowerShell cannot set a variable for one command, so these are statements.
pub fn powershell_assignments(variables: &[(&str, String)]) -> String {
    let statement = |(name, value): &(&str, String)| {
        // It takes typographic quotes for plain ones.
        let quotes = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];
        let double = |text: String, quote: char| text.replace(quote, &format!("{quote}{quote}"));
        format!(
            "$env:{name} = '{}';",
            quotes.into_iter().fold(printable(value), double)
        )
    };
    join(variables.iter().map(statement), " ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn variables_are_quoted_for_their_shell() {
        let variables = [("A", "a.io/x,b".to_owned()), ("B", "*,c".into())];
        assert_eq!(assignments(&variables), "A=a.io/x,b B='*,c'");
        let variables = [("A", "true".to_owned()), ("B", "it's \u{2019}".into())];
        assert_eq!(
            powershell_assignments(&variables),
            "$env:A = 'true'; $env:B = 'it''s \u{2019}\u{2019}';"
        );
    }

    #[cfg(unix)]
    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shell_gets_the_text_back(text in "(--)?[ -~]{0,12}") {
            let variables = assignments(&[("A", text.clone())]);
            let script = format!("{variables}; printf %s \"$A\" {}", command([&text]));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), text.repeat(2));
        }
    }
}
