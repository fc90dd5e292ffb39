//! A user's own catalog entries count wherever the built-in ones do.

use super::*;
use crate::site::Site;

const OURS: &str = "
controllers:
  - { name: our operator, images: [ours], kinds: [configmaps], finalizers: [FINALIZER] }
finalizers:
  - { name: FINALIZER, class: guarding, owner: our operator, leaks: the ticket, cloud_id: [data.ticket] }
";

#[test]
fn the_providers_file_tells_a_guard_what_its_release_serves() -> Result<()> {
    let scene = Scene::new(Cli::Terraform)?;
    let finalizer = format!("{}/ticket", scene.cluster.group());
    let file = scene
        .stack
        .file("catalog.yaml", &OURS.replace("FINALIZER", &finalizer))?;
    let chart = Chart::new()?.file("templates/d.yaml", deployment("ours:1"))?;
    scene.apply(&guarded("app", &chart, "", ""))?;
    scene.put("request", &[&finalizer])?;
    scene.cluster.patch(
        "configmaps",
        &scene.key("request"),
        &json!({"data": {"ticket": "T-17"}}),
    )?;

    let plan = || scene.stack.plan().arg("-destroy");
    plan().succeeds()?.omits(&["behind"]);
    plan()
        .env("TEARDOWN_CATALOG_FILE", &file)
        .succeeds()?
        .warning_mentions(&["/request", "T-17"]);

    let argument = |name| format!("provider \"teardown\" {{\n  catalog_file = \"{name}\"\n}}\n");
    scene
        .stack
        .file("catalog_override.tf", &argument("catalog.yaml"))?;
    plan().succeeds()?.warning_mentions(&["/request"]);
    scene
        .stack
        .file("catalog_override.tf", &argument("missing.yaml"))?;
    plan()
        .fails()?
        .error_mentions(&["catalog_file: missing.yaml"]);
    plan().env("TEARDOWN_SKIP", "true").succeeds()?;
    Ok(())
}

#[test]
fn the_flag_names_a_leak_and_a_bad_file_gets_its_line() -> Result<()> {
    let site = Site::new("catalog")?;
    site.config_map("request", json!({"finalizers": [HOLD]}))?;
    let scratch = Scratch::new("catalog")?;
    let path = scratch.join("catalog.yaml");
    let run = |text: &str| {
        std::fs::write(&path, text)?;
        let plan = format!(
            "{{timeout: 1s, force_finalizers: ['{HOLD}'], steps: [{{action: delete, kinds: [configmaps], names: [request]}}]}}"
        );
        anyhow::Ok(site.run(&plan)?.arg("--catalog-file").arg(&path))
    };
    let good = OURS.replace("FINALIZER", HOLD);
    let refusal = run(&good.replace("guarding", "gaurding"))?.fails()?;
    assert_eq!(
        refusal
            .mentions(&["--catalog-file", "line 5", "guarding"])
            .code,
        Some(2)
    );
    assert_eq!(site.written("delete")?, NOTHING);
    // As an editor on Windows saves it.
    run(&format!("\u{feff}{}", good.replace('\n', "\r\n")))?
        .succeeds()?
        .mentions(&["the ticket"]);
    Ok(())
}
