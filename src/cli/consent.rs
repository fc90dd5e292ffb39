//! Asks before anything is written.

use std::io::{BufRead, BufReader, IsTerminal, Read};

use crate::cli::status::Failure;
use crate::cli::style::{self, STRONG, paint};

const TERMINAL: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

pub struct Keyboard(Box<dyn Read + Send>);

impl Keyboard {
    /// When the steps came on standard input, the answer comes from the terminal itself.
    pub fn find(stdin_is_taken: bool) -> Result<Self, Failure> {
        let input: Option<Box<dyn Read + Send>> = match stdin_is_taken {
            true => std::fs::File::open(TERMINAL)
                .ok()
                .map(|terminal| Box::new(terminal) as _),
            false => std::io::stdin()
                .is_terminal()
                .then(|| Box::new(std::io::stdin()) as _),
        };
        let no_terminal = || {
            Failure::bad_input(
                "there is no terminal to ask on: pass --yes to go ahead, or --dry-run to preview",
            )
        };
        input
            .filter(|_| std::io::stderr().is_terminal())
            .map(Self)
            .ok_or_else(no_terminal)
    }

    pub async fn agrees(self, cluster: &str) -> bool {
        style::eprint(&format!(
            "\n{} [y/N] ",
            paint(STRONG, format!("Go ahead on {cluster}?"))
        ));
        let read = move || BufReader::new(self.0).lines().next()?.ok();
        let answer = tokio::task::spawn_blocking(read).await.ok().flatten();
        answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}
