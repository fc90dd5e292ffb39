//! Which command the user gave to Terraform or OpenTofu, which the plugin protocol does not say.
//!
//! A command line may hold secrets, so nothing of it is kept but a [`Command`].

use teardown_support::process::{Parent, command_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// `destroy`, or `plan` or `apply` with `-destroy`.
    Destroy {
        is_targeted: bool,
        refreshes: bool,
    },
    /// Any other `plan` or `apply` that may change something.
    Ordinary,
    RefreshOnly,
    ApplySavedPlan,
    Test,
    /// It cannot be read, or has a subcommand or an option that is not listed here.
    Unknown,
}

/// The CLIs take these out first, wherever they stand.
const VIEW_OPTIONS: [&str; 2] = ["-no-color", "-compact-warnings"];
const TARGETING: [&str; 4] = ["target", "target-file", "exclude", "exclude-file"];
/// The options that change nothing about what is destroyed, and take a value.
const WITH_A_VALUE: [&str; 14] = [
    "backup",
    "deprecation",
    "generate-config-out",
    "invoke",
    "json-into",
    "lock-timeout",
    "out",
    "parallelism",
    "policies",
    "replace",
    "state",
    "state-out",
    "var",
    "var-file",
];
/// The same, for those that take a value only after `=`.
const SWITCHES: [&str; 13] = [
    "allow-deferral",
    "auto-approve",
    "compact-warnings",
    "concise",
    "consolidate-errors",
    "consolidate-warnings",
    "detailed-exitcode",
    "input",
    "json",
    "lock",
    "no-color",
    "show-sensitive",
    "suppress-forget-errors",
];

impl Command {
    pub fn of(cli: &Parent) -> Self {
        let words = cli.id().and_then(command_line).unwrap_or_default();
        let command = Self::parse(&words, &|name| std::env::var(name).ok());
        command.unwrap_or(Self::Unknown)
    }

    pub fn is_destroy(self) -> bool {
        matches!(self, Self::Destroy { .. })
    }

    /// Follows `main.go` and `internal/command/arguments` of both CLIs.
    fn parse(words: &[String], env: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let mut words = words.iter().skip(1).map(String::as_str);
        let subcommand = words.find(|word| !word.starts_with("-chdir="))?;
        match subcommand {
            "test" => return Some(Self::Test),
            "refresh" => return Some(Self::RefreshOnly),
            "plan" | "apply" | "destroy" => {}
            _ => return None,
        }
        // Of two settings the later wins, so what was typed wins over the variables.
        let mut arguments = Vec::new();
        for variable in [&format!("TF_CLI_ARGS_{subcommand}"), "TF_CLI_ARGS"] {
            arguments.extend(split(&env(variable).unwrap_or_default())?);
        }
        arguments.extend(words.map(String::from));
        arguments.retain(|word| !VIEW_OPTIONS.contains(&word.as_str()));
        let options = CliFlags::parse(&arguments)?;
        Some(match (subcommand, options.operands) {
            ("apply", 1) => Self::ApplySavedPlan,
            (_, 1..) => return None,
            _ if options.destroy || subcommand == "destroy" => Self::Destroy {
                is_targeted: options.is_targeted,
                refreshes: !options.no_refresh && !options.minimal_refresh,
            },
            _ if options.refresh_only => Self::RefreshOnly,
            _ => Self::Ordinary,
        })
    }
}

#[derive(Default)]
struct CliFlags {
    destroy: bool,
    refresh_only: bool,
    no_refresh: bool,
    /// A destroy with this option refreshes nothing.
    minimal_refresh: bool,
    is_targeted: bool,
    /// How many words follow the options.
    operands: usize,
}

impl CliFlags {
    /// Reads the CLI's arguments as Go's `flag` package does.
    fn parse(arguments: &[String]) -> Option<Self> {
        let (mut options, mut words) = (Self::default(), arguments.iter().peekable());
        while let Some(word) = words.next_if(|word| word.len() > 1 && word.starts_with('-')) {
            if word == "--" {
                break;
            }
            let option = word.strip_prefix("--").or(word.strip_prefix('-'))?;
            let (name, value) = match option.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (option, None),
            };
            match name {
                "destroy" => options.destroy = boolean(value)?,
                "refresh-only" => options.refresh_only = boolean(value)?,
                "refresh" => options.no_refresh = !boolean(value)?,
                "minimal-refresh" => options.minimal_refresh = boolean(value)?,
                _ if SWITCHES.contains(&name) => {}
                _ if TARGETING.contains(&name) || WITH_A_VALUE.contains(&name) => {
                    options.is_targeted |= TARGETING.contains(&name);
                    if value.is_none() {
                        words.next()?;
                    }
                }
                _ => return None,
            }
        }
        // `apply ""` is what a script runs when its variable for a plan is unset.
        options.operands = words.filter(|word| !word.is_empty()).count();
        Some(options)
    }
}

fn boolean(value: Option<&str>) -> Option<bool> {
    match value {
        None | Some("1" | "t" | "T" | "true" | "TRUE" | "True") => Some(true),
        Some("0" | "f" | "F" | "false" | "FALSE" | "False") => Some(false),
        Some(_) => None,
    }
}

/// The CLIs use go-shellwords, which has no comments and stops at the first unquoted operator.
fn split(text: &str) -> Option<Vec<String>> {
    let text = text.replace('#', "_");
    let operators = text.match_indices([';', '&', '|', '<', '>']);
    let mut ends = operators.map(|(index, _)| index).chain([text.len()]);
    ends.find_map(|end| shlex::split(&text[..end]))
}

#[cfg(test)]
mod tests {
    use super::Command::{self, *};

    const fn destroy(is_targeted: bool, refreshes: bool) -> Command {
        Destroy {
            is_targeted,
            refreshes,
        }
    }

    const WHOLE: Command = destroy(false, true);
    const TARGETED: Command = destroy(true, true);
    const NO_REFRESH: Command = destroy(false, false);

    fn parse(line: &str, variables: &[(&str, &str)]) -> Command {
        let env = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        Command::parse(&shlex::split(line).unwrap(), &env).unwrap_or(Unknown)
    }

    #[test]
    fn options_are_read_as_go_reads_them() {
        for (line, expected) in [
            ("tofu destroy -auto-approve -input=false -no-color", WHOLE),
            (
                "terraform1.15.5 -chdir=destroy plan -destroy -out plan",
                WHOLE,
            ),
            ("tofu apply --destroy=1", WHOLE),
            ("tofu apply -destroy -destroy=false", Ordinary),
            ("tofu destroy -destroy=false", WHOLE),
            ("tofu plan -out -destroy", Ordinary),
            ("tofu plan -out -no-color -destroy", Ordinary),
            (
                "tofu apply -var 'note=destroy -destroy' -target=a.b",
                Ordinary,
            ),
            ("tofu destroy -var -target=a.b", WHOLE),
            ("tofu destroy -target a.b", TARGETED),
            ("tofu destroy --target=a.b", TARGETED),
            ("tofu destroy -exclude=a.b", TARGETED),
            ("tofu destroy -exclude-file list", TARGETED),
            ("tofu plan -target-file=list -destroy", TARGETED),
            ("tofu destroy -refresh=F", NO_REFRESH),
            ("tofu destroy -refresh=false -refresh", WHOLE),
            ("terraform destroy -minimal-refresh", NO_REFRESH),
            ("tofu apply -refresh-only", RefreshOnly),
            ("tofu refresh", RefreshOnly),
            ("tofu apply -auto-approve destroy", ApplySavedPlan),
            ("tofu apply -auto-approve ''", Ordinary),
            ("tofu apply -destroy -target=a.b ''", TARGETED),
            ("tofu apply -- -destroy", ApplySavedPlan),
            ("tofu test -filter=a.tftest.hcl", Test),
            ("tofu destroy -only=a.b", Unknown),
            ("tofu destroy -refresh false", Unknown),
            ("tofu destroy -target", Unknown),
            ("terraform rpcapi", Unknown),
            ("sh ./wrapper destroy", Unknown),
            ("", Unknown),
        ] {
            assert_eq!(parse(line, &[]), expected, "{line}");
        }
    }

    #[test]
    fn the_variables_come_before_what_was_typed() {
        let (all, only) = ("TF_CLI_ARGS", "TF_CLI_ARGS_destroy");
        let cases: [(_, &[_], _); 10] = [
            (
                "tofu destroy",
                &[(all, r#"-target='a.b["c d"]'"#)],
                TARGETED,
            ),
            ("tofu destroy", &[(only, "-refresh=false")], NO_REFRESH),
            (
                "tofu destroy -refresh=true",
                &[(only, "-refresh=false")],
                WHOLE,
            ),
            (
                "tofu destroy",
                &[(only, "-refresh=false"), (all, "-refresh")],
                WHOLE,
            ),
            ("tofu plan -destroy", &[(only, "-target=a.b")], WHOLE),
            ("tofu apply", &[("TF_CLI_ARGS_apply", "-destroy")], WHOLE),
            ("tofu destroy", &[(all, "-backup #1 -target=a.b")], TARGETED),
            ("tofu apply", &[(all, "-var=a=b;c -destroy")], Ordinary),
            ("tofu apply", &[(all, "-var='a=b;c' -destroy")], WHOLE),
            ("tofu destroy", &[(all, "-var='a")], Unknown),
        ];
        for (line, variables, expected) in cases {
            assert_eq!(parse(line, variables), expected, "{line} {variables:?}");
        }
    }
}
