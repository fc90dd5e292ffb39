//! What a plan names, and names and spellings that must not be misread.

use super::lifecycle_scene::{Way, Whole, cleaner};
use crate::site::Site;
use crate::support::*;

fn claim(namespace: &str, name: &str, owners: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"namespace": namespace, "name": name, "ownerReferences": owners},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    })
}

#[test]
fn the_plan_names_all_the_data_that_goes() -> Result<()> {
    let it = Whole::new(Cli::Tofu, Way::Directly)?;
    let owner = it.put("owner", &[])?;
    let mut names = Vec::new();
    for number in 0..14 {
        let owners = if number < 7 {
            Value::Null
        } else {
            owned_by(&owner)
        };
        names.push(it.key(&format!("ledger-{number:02}")));
        it.cluster.create(&claim(
            &it.namespace,
            &format!("ledger-{number:02}"),
            owners,
        ))?;
    }
    it.set_up(&cleaner("this", ""))?;
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    it.stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&names)
        .omits(&[" more"]);
    Ok(())
}

#[test]
fn thousands_are_counted_by_namespace_and_a_command_lists_them() -> Result<()> {
    // They would slow every other test's sweeps.
    let cluster = Cluster::builder()
        .without_controller_manager()
        .without_audit()
        .start()?;
    let (many, few) = (cluster.namespace("many")?, cluster.namespace("few")?);
    cluster.create(&claim(&few, "ledger", Value::Null))?;
    for number in 0..1100 {
        cluster.create(&claim(&many, &format!("cache-{number}"), Value::Null))?;
    }
    let stack = stack(Cli::Terraform, &cluster)?;
    stack
        .write(r#"resource "teardown_cluster" "this" { data = "delete" }"#)?
        .apply()
        .succeeds()?;
    let plan = stack.plan().arg("-destroy").succeeds()?;
    plan.warning_mentions(&[&format!("1100 in {many}"), &format!("{few}/ledger")])
        .omits(&["cache-"]);
    let command = plan
        .offered_command("terraform")
        .replace("terraform", "\"$CLI\"");
    let listed = stack.shell(&command).succeeds()?.warnings();
    assert_eq!(listed.matches(&format!("{many}/cache-")).count(), 1100);
    Ok(())
}

#[test]
fn an_exception_that_looks_misspelled_stops_the_plan_and_another_warns() -> Result<()> {
    let it = Whole::new(Cli::Terraform, Way::Directly)?;
    let except = |entry: &str| cleaner("this", &format!("except_namespaces = [{entry:?}]"));
    let slip = it.namespace.replacen("whole", "whoel", 1);
    it.set_up(&except(&slip))?;
    let stop = it.stops(it.destroy(&[]))?;
    stop.error_mentions(&[&slip, &it.namespace, &format!("\"{slip}*\"")]);
    let clean = [
        "clean",
        "--data",
        "delete",
        "--yes",
        "-n",
        &it.namespace,
        "--except",
        &slip,
    ];
    let clean = Invocation::of(BINARY)
        .args(clean)
        .env("KUBECONFIG", it.stack.kubeconfig());
    clean.fails()?.mentions(&[&slip]);
    it.canary_lives()?;

    // No data would go, or nothing is close.
    for hcl in [
        except(&slip).replace("delete", "keep"),
        except("nothing-like-it"),
    ] {
        it.set_up(&hcl)?;
        it.stack
            .plan()
            .arg("-destroy")
            .succeeds()?
            .warning_mentions(&["no such namespace"]);
    }
    it.set_up(&except(&format!("{slip}*")))?;
    it.cleans(it.destroy(&[]))
}

#[test]
fn a_catalog_entry_counts_however_its_kind_is_spelled() -> Result<()> {
    let site = Site::new("spelling")?;
    site.widget("archive", json!({"finalizers": [HOLD]}))?;
    let name = site.crd.name();
    let group = name.trim_start_matches("widgets.");
    let clean = |spelling: &str| {
        let file = json!({"kinds": [{"kinds": [spelling], "effect": "out_of_bounds"}]});
        let clean = site.command(&["clean", "--data", "keep", "--also-delete", "*", "--yes"])?;
        let clean = clean.args(["-n", &site.namespace, "--catalog-file"]);
        anyhow::Ok(clean.arg(site.scratch.write("catalog.yaml", file.to_string())?))
    };
    for spelling in [format!("Widget.{group}"), format!("widgets.v1.{group}")] {
        clean(&spelling)?.succeeds()?.mentions(&["never deleted"]);
    }
    clean(&format!("wigdets.{group}"))?
        .fails()?
        .mentions(&["catalog file", &name]);
    assert_eq!(site.cluster.writes()?.len(), 0);
    Ok(())
}

#[test]
fn derived_steps_take_no_name_for_a_glob() -> Result<()> {
    let site = Site::new("glob")?;
    let role = |name: &str| {
        site.cluster.create(
            &json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
            "metadata": {"namespace": site.namespace, "name": name}}),
        )
    };
    let owner = role("team-*")?;
    role("team-a")?;
    site.cluster
        .create(&claim(&site.namespace, "data", owned_by(&owner)))?;
    let clean = site.command(&[
        "clean",
        "--data",
        "delete",
        "-o",
        "plan",
        "-n",
        &site.namespace,
    ])?;
    site.run(&clean.succeeds()?.stdout)?.succeeds()?;
    let roles = site
        .cluster
        .names("roles.rbac.authorization.k8s.io", &site.namespace)?;
    assert_eq!(roles, ["team-a"]);
    Ok(())
}
