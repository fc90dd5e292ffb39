//! A selection never widens by accident.

use crate::scene::*;
use crate::support::*;

on_both_clis!(validate_points_at_each_bad_argument);
on_alternate_clis!(
    only_what_is_selected_is_deleted,
    the_cluster_refutes_what_validate_cannot
);

fn validate_points_at_each_bad_argument(cli: Cli) -> Result<()> {
    // The argument at fault, and a step with `; ` between its lines.
    let cases = [
        ("kinds", r#"namespaces = ["a"]"#),
        ("namespaces", r#"kinds = ["pods"]"#),
        ("namespaces", r#"kinds = ["*"]"#),
        (
            "labels",
            r#"kinds = ["pods"]; namespaces = ["a"]; labels = """#,
        ),
        (
            "labels",
            r#"kinds = ["pods"]; namespaces = ["a"]; labels = "a in (""#,
        ),
        (
            "kinds",
            r#"action = "delete"; kinds = ["pvc", "pv"]; namespaces = ["a"]"#,
        ),
        ("kinds", r#"action = "delete"; kinds = ["namespaces"]"#),
        (
            "names",
            r#"kinds = ["pods"]; namespaces = ["a"]; names = [null]"#,
        ),
        (
            "action",
            r#"kinds = ["pods"]; namespaces = ["a"]; action = "remove""#,
        ),
        (
            "timeout",
            r#"kinds = ["pods"]; namespaces = ["a"]; timeout = "5""#,
        ),
        ("helm_releases", r#"helm_releases = ["kueue"]"#),
    ];
    let stack = Stack::new(cli, BINARY)?;
    stack.write(&guard(
        "bad",
        &[
            r#"release = "a""#,
            r#"namespace = "a""#,
            r#"drain = "most""#,
        ],
    ))?;
    for (index, (_, lines)) in cases.iter().enumerate() {
        stack.file(
            &format!("{index}.tf"),
            &anchor(
                &format!("bad{index}"),
                &[&block("step", &[&lines.replace("; ", "\n")])],
            ),
        )?;
    }

    let output = stack.command(["validate", "-json"]).fails()?;
    let result: Value = output.stdout.parse()?;
    let expected = cases
        .iter()
        .enumerate()
        .map(|(index, case)| (format!("{index}.tf"), case.0));
    for (file, argument) in expected.chain([("main.tf".into(), "drain")]) {
        let in_file = |diagnostic: &&Value| diagnostic["range"]["filename"] == file;
        let errors: Vec<_> = result
            .items("/diagnostics")
            .iter()
            .filter(in_file)
            .collect();
        let [error] = errors[..] else {
            bail!("{file} should have one error: {errors:#?}")
        };
        assert!(
            format!("{} {}", error["summary"], error["detail"]).contains(argument),
            "{error:#}"
        );
        let line = format!("{argument} = ");
        if std::fs::read_to_string(stack.folder().join(&file))?.contains(&line) {
            assert!(error.text("/snippet/code").contains(&line), "{error:#}");
        }
    }
    Ok(())
}

fn only_what_is_selected_is_deleted(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, namespace },
        ..
    } = &scene;
    let elsewhere = cluster.namespace("elsewhere")?;
    // Whatever the provider gets wrong, the label keeps it away from other tests' objects.
    let put = |mut object: Value, mark: &str| {
        object["metadata"]["labels"][namespace] = json!(mark);
        cluster.create(&object)
    };
    put(config_map(namespace, "bystander", &[]), "spared")?;
    put(config_map(namespace, "doomed", &[]), "swept")?;
    put(config_map(&elsewhere, "doomed", &[]), "swept")?;
    put(config_map(&elsewhere, "bystander", &[]), "local")?;
    put(config_map(namespace, "local", &[]), "local")?;
    put(
        config_map("kube-public", &format!("{namespace}-spared"), &[]),
        "swept",
    )?;
    put(
        config_map("kube-public", &format!("{namespace}-named"), &[]),
        "named",
    )?;
    let mut protected = config_map(namespace, "protected-one", &[]);
    protected["metadata"]["annotations"] = json!({ "teardown/protect": "true" });
    put(protected, "swept")?;
    let record = json!({ "namespace": namespace, "name": "sh.helm.release.v1.app.v1", "labels": { "owner": "helm", "name": "app" } });
    put(
        json!({ "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "metadata": record }),
        "swept",
    )?;
    let event = json!({ "namespace": namespace, "name": "event" });
    put(
        json!({ "apiVersion": "v1", "kind": "Event", "metadata": event, "involvedObject": { "namespace": namespace } }),
        "swept",
    )?;

    let steps = [
        r#"kinds = []; namespaces = ["$NS"]"#,
        r#"kinds = ["cm"]; namespaces = []; labels = "$NS""#,
        r#"kinds = ["cm"]; namespaces = ["$NS"]; names = []"#,
        r#"kinds = ["cm"]; namespaces = ["$NS"]; helm_releases = []"#,
        r#"kinds = ["gadgets.absent.example"]; namespaces = ["$NS"]"#,
        r#"kinds = ["ConfigMap"]; namespaces = ["$NS"]; labels = "$NS=local""#,
        r#"kinds = ["*"]; namespaces = ["*"]; labels = "$NS=swept""#,
        r#"kinds = ["*"]; namespaces = ["kube-public"]; labels = "$NS=named""#,
        r#"kinds = ["namespaces"]; names = ["kube-node-lease"]"#,
    ];
    let steps = steps.map(|lines| {
        block(
            "step",
            &[r#"action = "delete""#, &lines.replace("; ", "\n")],
        )
    });
    scene.apply(&anchor("it", &[&steps.concat()]))?;

    scene
        .destroy()
        .succeeds()?
        .warning_mentions(&["protected-one"]);
    let expected = [
        "delete doomed".into(),
        format!("delete {elsewhere}/doomed"),
        format!("delete kube-public/{namespace}-named"),
        "delete local".into(),
    ];
    assert_eq!(scene.writes()?, expected);
    let report = &scene.reports()?[0];
    let kept = report
        .items("/steps")
        .iter()
        .flat_map(|step| step.items("/kept"));
    assert_eq!(
        kept.map(|kept| kept.text("/object/name"))
            .collect::<Vec<_>>(),
        ["protected-one", "kube-node-lease"]
    );
    Ok(())
}

/// Only discovery knows a custom kind's scope, or what a misspelling is close to.
fn the_cluster_refutes_what_validate_cannot(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let group = scene.cluster.group();
    let (local, global) = (
        Crd::new(&group, "Gadget"),
        Crd::new(&group, "Planet").cluster_scoped(),
    );
    for crd in [&local, &global] {
        scene.cluster.apply_json(&crd.definition())?;
    }
    let deleting = |label, kind: String, lines| {
        anchor(
            label,
            &[&block(
                "step",
                &[
                    r#"action = "delete""#,
                    &format!("kinds = [{kind:?}]"),
                    lines,
                ],
            )],
        )
    };
    let in_namespace = r#"namespaces = ["$NS"]"#;
    let anchors = [
        deleting("unscoped", local.name(), ""),
        deleting("unqualified", global.name(), in_namespace),
        deleting("misspelt", format!("gadgetz.{group}"), in_namespace),
    ];
    scene.apply(&anchors.concat())?;
    scene
        .cluster
        .create(&local.object(&scene.key("one"), &[]))?;
    scene.cluster.create(&global.object("one", &[]))?;

    scene
        .destroy()
        .fails()?
        .error_mentions(&["`namespaces`", "`names`", "gadgetz", &local.name()]);
    assert_eq!(scene.stack.resources()?.len(), 3);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}
