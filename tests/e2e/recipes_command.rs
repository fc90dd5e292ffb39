//! What `recipes` prints is what the recipe does, and both `run` and Terraform take it.

use crate::scene::Scene;
use crate::site::Site;
use crate::support::*;

on_both_clis!(the_hcl_of_every_recipe_has_the_arguments_of_its_file);

const NAMES: [&str; 9] = [
    "argocd",
    "cert_manager",
    "crossplane",
    "flux",
    "karpenter",
    "keda",
    "kueue",
    "load_balancers",
    "volumes",
];

fn printed(arguments: &[&str]) -> Result<String> {
    Ok(Invocation::of(BINARY)
        .arg("recipes")
        .args(arguments)
        .succeeds()?
        .stdout)
}

#[test]
fn the_list_has_every_recipe_and_a_wrong_name_gets_a_hint() -> Result<()> {
    let list = printed(&[])?;
    let listed = list
        .lines()
        .filter_map(|it| it.split(' ').next())
        .filter(|it| !it.is_empty());
    assert_eq!(Vec::from_iter(listed), NAMES);
    for (arguments, expected) in [
        (&["volume"][..], "did you mean \"volumes\"?"),
        (&["../finalizers"], "choose from argocd"),
        (&["-o", "hcl"], "<NAME>"),
    ] {
        let refusal = Invocation::of(BINARY)
            .arg("recipes")
            .args(arguments)
            .fails()?;
        assert_eq!(refusal.mentions(&[expected]).code, Some(2));
    }
    Ok(())
}

#[test]
fn every_printed_file_runs_and_a_changed_one_deletes() -> Result<()> {
    let site = Site::new("recipes")?;
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    site.cluster.apply_in(&site.namespace, claim)?;
    let narrowed = |name| {
        let here = format!("namespaces: [{}]", site.namespace);
        anyhow::Ok(printed(&[name])?.replace("namespaces: [\"*\"]", &here))
    };
    for name in NAMES {
        site.command(&["run", "--dry-run", "-"])?
            .stdin(narrowed(name)?)
            .succeeds()?;
    }
    site.run(&narrowed("volumes")?)?.succeeds()?;
    assert_eq!(site.written("delete")?, ["data"]);
    Ok(())
}

fn the_hcl_of_every_recipe_has_the_arguments_of_its_file(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let mut configuration = String::new();
    for name in NAMES {
        let steps = printed(&[name, "-o", "hcl"])?;
        configuration +=
            &format!("resource \"teardown_anchor\" \"{name}\" {{\nenabled = false\n{steps}}}\n");
    }
    scene.apply(&configuration)?;
    for name in NAMES {
        let mut stored = scene.stack.attributes(&format!("teardown_anchor.{name}"))?["step"].take();
        for step in stored.as_array_mut().context("steps")? {
            step.as_object_mut()
                .context("a step")?
                .retain(|_, it| !it.is_null());
        }
        let file = serde_saphyr::from_str::<Value>(&printed(&[name])?)?;
        assert_eq!(stored, file["steps"], "{name}");
    }
    Ok(())
}
