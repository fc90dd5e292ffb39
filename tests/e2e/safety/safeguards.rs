//! A safeguard works, or says that it cannot.

use crate::repairs::fixtures::{backend, configuration, until_refused, webhook};
use crate::scene::*;
use crate::site::Site;
use crate::support::*;

on_both_clis!(
    a_misspelled_keep_fails_validation_with_the_right_spelling,
    shrinking_a_count_drains_nothing_that_stays
);

fn a_misspelled_keep_fails_validation_with_the_right_spelling(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let keeps = [
        "name=db",
        r#"metadata.name=\"web\""#,
        "metadata.name=cache-*",
        "metadata.name=a,metadata.name=b",
    ];
    let steps = keeps.map(|keep| step("delete", "", &[&format!("keep = \"{keep}\"")]));
    let validate = scene
        .write(&anchor("it", &[&steps.concat()]))?
        .command(["validate"]);
    let spellings = [
        "step[0].keep",
        "`metadata.name=db`",
        "`metadata.name=web`",
        "`metadata.name~=cache-*`",
        "can match nothing",
    ];
    validate.fails()?.error_mentions(&spellings);

    let site = Site::new("keep")?;
    let run = site.run("{steps: [{action: delete, kinds: [WIDGETS], keep: name=db}]}")?;
    run.fails()?
        .mentions(&["steps[0].keep", "`metadata.name=db`"]);
    Ok(())
}

#[test]
fn any_protect_mark_but_a_no_protects() -> Result<()> {
    let site = Site::new("protect")?;
    for (place, value) in [
        ("labels", "true"),
        ("labels", "yes"),
        ("annotations", "1"),
        ("annotations", "ture"),
        ("labels", "false"),
    ] {
        site.config_map(
            &format!("{place}-{value}"),
            json!({place: {"teardown/protect": value}}),
        )?;
    }
    site.run("{steps: [{action: delete, kinds: [configmaps]}]}")?
        .succeeds()?;
    assert_eq!(site.written("delete")?, ["labels-false"]);
    Ok(())
}

fn shrinking_a_count_drains_nothing_that_stays(cli: Cli) -> Result<()> {
    for resource in [
        guard(
            "it",
            &[
                "count = length(local.names)\nrelease = local.names[count.index]\nnamespace = \"$NS\"",
                &step("delete", "of-${local.names[count.index]}", &[]),
            ],
        ),
        anchor(
            "it",
            &[
                "count = length(local.names)",
                &step("delete", "of-${local.names[count.index]}", &[]),
            ],
        ),
    ] {
        let scene = Scene::new(cli)?;
        let with =
            |names: &[&str]| scene.write(&format!("locals {{ names = {names:?} }}\n{resource}"));
        for name in ["of-a", "of-b", "of-c"] {
            scene.put(name, &[])?;
        }
        with(&["a", "b", "c"])?.apply().succeeds()?;
        with(&["b", "c"])?.apply().fails()?.error_mentions(&[
            "both destroys and keeps",
            "for_each",
            "TEARDOWN_SKIP=true",
        ]);
        scene
            .stack
            .apply()
            .env("TEARDOWN_SKIP", "true")
            .succeeds()?;
        assert_eq!(scene.writes()?, NOTHING);
        // To drop the last entry shifts nothing, and tears that one down.
        with(&["b"])?.apply().succeeds()?;
        assert_eq!(scene.writes()?, ["delete of-c"]);
    }
    Ok(())
}

#[test]
fn a_denial_never_quotes_a_secret() -> Result<()> {
    let site = Site::new("denial")?;
    let (cluster, namespace) = (&site.cluster, &site.namespace);
    cluster.apply_in(
        namespace,
        "{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {key: aHVudGVyMg==}}",
    )?;
    backend(cluster, namespace, "hook", true)?;
    let _server = HttpsServer::behind_service(
        cluster,
        &site.key("hook"),
        admission(|request| Some(format!("not {request}"))),
    )?;
    cluster.create(&configuration(
        namespace,
        &[webhook(
            cluster,
            "quoting.example.test",
            namespace,
            "secrets",
            &["DELETE"],
        )],
    ))?;
    until_refused(
        cluster,
        "DELETE",
        "secrets",
        &site.key("keys"),
        "aHVudGVyMg",
    )?;

    let output = site
        .run("{timeout: 1s, steps: [{action: delete, kinds: [secrets]}]}")?
        .env("TF_LOG", "TRACE")
        .fails()?;
    output.mentions(&["quoting.example.test", "denied"]);
    // A denial begins with the request's own fields, so none of those may show either.
    for text in [output.to_string(), site.report()?.to_string()] {
        assert!(
            !text.contains("aHVudGVyMg") && !text.contains("not {"),
            "{text}"
        );
    }
    Ok(())
}
