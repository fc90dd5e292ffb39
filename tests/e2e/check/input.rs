//! What people pass to `check`, and what it must never pass on.

use super::check;
use super::stand_in::StandIns;
use crate::support::*;

on_both_clis!(any_encoding_works_and_no_value_is_shown);

const STACK: &str = r#"
resource "google_container_node_pool" "p" {}
resource "helm_release" "odd" {
  for_each = toset(["é\u001b[2J"])
  input = {
    name      = "a\u001b]0;\u009b\u202e\nb"
    namespace = "ns"
    chart     = "https://user:hunter2@charts.test/keda-2.14.0.tgz?key=hunter2"
    values    = ["password: hunter2"]
  }
}
resource "helm_release" "secret" {
  input = { name = sensitive("hunter2"), namespace = "ns" }
}
"#;

fn any_encoding_works_and_no_value_is_shown(cli: Cli) -> Result<()> {
    let stack = StandIns::new(cli, &[("", STACK)])?;
    check(&super::state_json(&stack.0)?)
        .succeeds()?
        .mentions(&["no resources in it"]);
    let (plan, state) = (stack.plan()?, stack.apply()?);
    for (json, format) in [
        (&plan, "text"),
        (&state, "text"),
        (&state, "json"),
        (&state, "mermaid"),
    ] {
        let output = check(json).args(["-o", format]).fails()?;
        output
            .mentions(&["helm_release.secret"])
            .omits(&["hunter2"]);
        let steers = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!output.stdout.contains(steers), "{:?}", output.stdout);
    }

    let expected = check(&state).fails()?;
    expected.mentions(&["KEDA", r"(ns/a\u{1b}]0;\u{9b}\u{202e}\nb)"]);
    let files = Scratch::new("check")?;
    let saved = format!("\u{feff}{state}\r\n");
    let wide = |unit: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [
        saved.clone().into_bytes(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
    ] {
        let file = files.write("state.json", bytes)?;
        assert_eq!(
            Invocation::of(BINARY)
                .arg("check")
                .arg(file)
                .fails()?
                .stdout,
            expected.stdout
        );
    }

    files.write("log", stack.0.plan().arg("-json").succeeds()?.stdout)?;
    for (file, hint) in [
        (stack.0.folder().join("plan"), "binary plan"),
        (stack.0.folder().join("terraform.tfstate"), "raw state file"),
        (files.join("log"), "is the log"),
        (files.join("missing.json"), "missing.json: No such file"),
    ] {
        let output = Invocation::of(BINARY).arg("check").arg(file).run()?;
        assert_eq!(output.mentions(&[hint]).code, Some(2));
    }
    Ok(())
}
