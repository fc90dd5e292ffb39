//! Which cluster a new `teardown_cluster`, or `clean`, takes for its own.

use super::lifecycle_scene::{Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(it_never_binds_to_the_current_one_of_several_contexts);

/// The current context `production` has every right, and `sandbox` has none.
fn add_contexts(it: &Whole) -> Result<()> {
    let mut config = it.cluster.kubeconfig_json(it.cluster.provider());
    let production = config["contexts"][0]["context"].clone();
    let sandbox = json!({"cluster": production["cluster"], "user": "nobody"});
    config["contexts"] = json!([{"name": "production", "context": production}, {"name": "sandbox", "context": sandbox}]);
    config["users"] = json!([config["users"][0], {"name": "nobody", "user": {"token": "none"}}]);
    config["current-context"] = "production".into();
    Ok(std::fs::write(it.stack.kubeconfig(), config.to_string())?)
}

fn it_never_binds_to_the_current_one_of_several_contexts(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    add_contexts(&it)?;
    it.write(&cleaner("this", ""))?;
    let refusal = ["config_context", "KUBE_CTX", "production, sandbox"];
    // The first plan does not know the kubeconfig yet, so the apply must refuse too.
    it.stack.apply().fails()?.error_mentions(&refusal);
    assert_eq!(it.stack.resources()?, ["terraform_data.cluster"]);
    it.stack.plan().fails()?.error_mentions(&refusal);

    it.stack.file("it.tftest.hcl", "run \"up\" {}\n")?;
    let test = it.stack.command(["test"]).fails()?;
    test.mentions(&refusal)
        .omits(&["left the following resources"]);

    let cluster = [&*it.cluster.url(), "context production"];
    let named = r#"provider "teardown" {
        config_path    = "$KUBECONFIG"
        config_context = "production"
    }"#;
    it.stack
        .plan()
        .env("KUBE_CTX", "production")
        .succeeds()?
        .warning_mentions(&cluster);
    it.write(&(cleaner("this", "") + named))?;
    it.stack
        .plan()
        .arg("-out=plan")
        .succeeds()?
        .warning_mentions(&cluster);
    it.stack
        .command(["apply", "plan"])
        .succeeds()?
        .warning_mentions(&cluster);

    // One that is bound has its cluster's UID, and needs the context no more.
    it.set_up(&cleaner("this", ""))?;
    it.stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&cluster);
    it.cleans(it.destroy(&[]))
}

#[test]
fn clean_follows_kube_ctx() -> Result<()> {
    let it = Whole::new(Cli::Tofu, Way::Directly)?;
    add_contexts(&it)?;
    let clean = |context: &str| {
        let clean = Invocation::of(BINARY).args(["clean", "--data", "delete", "--yes", "-n"]);
        clean
            .arg(&it.namespace)
            .env("KUBECONFIG", it.stack.kubeconfig())
            .env("KUBE_CTX", context)
    };
    clean("sandbox").fails()?;
    let elsewhere = clean("production").env("KUBE_HOST", "https://127.0.0.1:1");
    elsewhere.fails()?.mentions(&["KUBECONFIG", "KUBE_HOST"]);
    it.canary_lives()?;
    clean("production").succeeds()?.mentions(&["1 deleted"]);
    Ok(())
}
