//! The frame of the command line, and `install`.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

on_both_clis!(
    a_plain_init_finds_what_install_put_there,
    a_config_that_hides_it_gets_the_fix
);

/// An empty home folder, and a project that requires the provider as `install` says to.
struct Newcomer {
    cli: Cli,
    home: Scratch,
    /// Were the provider not found, the CLI would ask its host. That request would end here.
    proxy: TcpListener,
}

impl Newcomer {
    fn new(cli: Cli) -> Result<Self> {
        Ok(Self {
            cli,
            home: Scratch::new("home")?,
            proxy: TcpListener::bind("127.0.0.1:0")?,
        })
    }

    fn run(&self, program: impl AsRef<Path>) -> Invocation {
        Invocation::of(program.as_ref())
            .env("HOME", &*self.home)
            .current_dir(&*self.home)
    }

    fn install(&self, arguments: &[&str]) -> Result<Output> {
        let output = self.run(BINARY).arg("install").args(arguments).succeeds()?;
        self.home
            .write("main.tf", block(&output.stdout, "  terraform {")?)?;
        Ok(output)
    }

    fn init(&self) -> Result<Invocation> {
        let program = Tools::get()?.program(self.cli.name())?;
        let proxy = format!("http://{}", self.proxy.local_addr()?);
        Ok(self
            .run(program)
            .args(["init", "-no-color"])
            .env("HTTPS_PROXY", proxy))
    }
}

/// The printed paragraph that starts with `start`.
fn block<'a>(printed: &'a str, start: &str) -> Result<&'a str> {
    printed
        .split("\n\n")
        .find(|text| text.starts_with(start))
        .context("no such block")
}

fn a_plain_init_finds_what_install_put_there(cli: Cli) -> Result<()> {
    let user = Newcomer::new(cli)?;
    let first = user.install(&[])?;
    first
        .mentions(&["Installed teardown"])
        .omits(&["warning", ".terraform.lock.hcl"]);
    let installed = Path::new(first.stdout.lines().nth(1).context("no path")?.trim());
    user.run(installed)
        .arg("install")
        .succeeds()?
        .mentions(&["Already installed"]);

    fs::remove_file(installed)?;
    user.home.script(installed, "echo an older build")?;
    user.init()?.succeeds()?;
    user.install(&[])?
        .mentions(&["Replaced another build", ".terraform.lock.hcl"]);
    assert_eq!(
        fs::read_dir(user.home.join(".terraform.d/plugins"))?.count(),
        1
    );

    fs::remove_file(user.home.join(".terraform.lock.hcl"))?;
    user.init()?
        .succeeds()?
        .mentions(&["Installed terraform.local/local/teardown"]);
    let program = Tools::get()?.program(cli.name())?;
    let schema = user
        .run(program)
        .args(["providers", "schema", "-json"])
        .succeeds()?;
    schema.mentions(&["teardown_anchor"]);
    Ok(())
}

fn a_config_that_hides_it_gets_the_fix(cli: Cli) -> Result<()> {
    let user = Newcomer::new(cli)?;
    let elsewhere = user.install(&["--dir", "my plugins"])?;
    user.home.write(
        ".terraformrc",
        block(&elsewhere.stderr, "  provider_installation {")?,
    )?;
    user.install(&["--dir", "my plugins"])?.omits(&["warning"]);

    // That configuration names one folder, and so hides the usual one.
    fs::remove_dir_all(user.home.join("my plugins/terraform.local/local/teardown"))?;
    let hidden = user.install(&[])?;
    hidden.mentions(&["warning:", ".terraformrc has a provider_installation block"]);
    user.init()?.fails()?;

    let mirror = block(&hidden.stderr, "  filesystem_mirror {")?;
    let config = fs::read_to_string(user.home.join(".terraformrc"))?;
    user.home.write(
        ".terraformrc",
        config.replacen('\n', &format!("\n{mirror}\n"), 1),
    )?;
    user.install(&[])?.omits(&["warning"]);
    user.init()?.succeeds().map(drop)
}

#[test]
fn install_names_a_folder_that_it_cannot_write() -> Result<()> {
    let files = Scratch::new("install")?;
    let file = files.write("file", "")?;
    let output = Invocation::of(BINARY)
        .args(["install", "--dir"])
        .arg(file)
        .run()?;
    assert_eq!(
        output.mentions(&["cannot write", "/file/", "--dir"]).code,
        Some(1)
    );
    Ok(())
}

#[test]
fn usage_has_the_name_that_was_typed() -> Result<()> {
    let version = Invocation::of(BINARY).arg("--version").succeeds()?;
    version.mentions(&[env!("CARGO_PKG_VERSION")]);
    let typo = Invocation::of(BINARY).arg("chek").run()?;
    assert_eq!(
        typo.mentions(&["'check'", "Usage: terraform-provider-teardown"])
            .code,
        Some(2)
    );

    let folder = Scratch::new("bin")?;
    std::os::unix::fs::symlink(BINARY, folder.join("kubectl-teardown"))?;
    let kubectl = Invocation::of(Tools::get()?.program("kubectl")?).env("PATH", &*folder);
    let help = kubectl.args(["teardown", "check", "--help"]).succeeds()?;
    help.mentions(&[
        "Usage: kubectl teardown check",
        "| kubectl teardown check -",
    ]);
    help.omits(&["terraform-provider-teardown", "{bin}"]);
    Ok(())
}

#[test]
fn bash_completes_a_command() -> Result<()> {
    let script = Invocation::of(BINARY)
        .args(["completions", "bash"])
        .succeeds()?
        .stdout;
    let try_it = r#"
        function=$(complete -p terraform-provider-teardown | sed 's/.*-F //; s/ .*//')
        COMP_WORDS=(terraform-provider-teardown ins) COMP_CWORD=1
        "$function" terraform-provider-teardown ins terraform-provider-teardown
        echo "${COMPREPLY[@]}""#;
    assert_eq!(
        Invocation::of("bash")
            .stdin(script + try_it)
            .succeeds()?
            .stdout,
        "install\n"
    );
    Ok(())
}

#[test]
fn colour_is_for_terminals_that_want_it() -> Result<()> {
    let failing = || Invocation::of(BINARY).args(["check", "missing.json"]);
    let coloured =
        |run: Invocation| anyhow::Ok(run.fails()?.mentions(&["error:"]).text().contains('\x1b'));
    assert!(coloured(failing().on_terminal())?);
    assert!(!coloured(failing().on_terminal().env("NO_COLOR", "1"))?);
    assert!(!coloured(failing())?);
    Ok(())
}

#[test]
fn a_closed_pipe_is_no_failure() -> Result<()> {
    for arguments in [&["completions", "zsh"][..], &["--help"]] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let mut command = Command::new(BINARY);
        let output = command
            .args(arguments)
            .env_clear()
            .stdin(Stdio::null())
            .stdout(writer)
            .output()?;
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &b""[..])
        );
    }
    Ok(())
}
