//! A flagged stack really races on a cluster, and the printed lines really cure it.

use super::{check, edits, findings, plan_json, state_json};
use crate::support::*;

on_both_clis!(suggested_guards_plan_with_the_real_provider);
on_alternate_clis!(a_flagged_stack_leaks, its_printed_lines_stop_the_leak);

const POOL: [&str; 2] = ["--pool", "module.pool.*"];

/// A consumer that is slow to go gives the pool the time to win, if the graph lets it.
const CONSUMER: &str = r#"
resource "terraform_data" "consumer" {
  depends_on = [helm_release.widgets]
  provisioner "local-exec" {
    when    = destroy
    command = "for i in $(seq $TRIES); do [ -e $POOL/running ] || break; sleep 0.1; done"
  }
}
"#;

/// A pool, an operator that nothing orders before it, and a release with one of its objects.
struct Racing {
    stack: Stack,
    pool: NodePool,
    operator: Operator,
    _charts: [Chart; 2],
}

impl Racing {
    fn apply(cli: Cli, widgets_arguments: &str) -> Result<Self> {
        let cluster = Cluster::shared()?;
        let namespace = cluster.namespace("check")?;
        let release = format!("{namespace}/operator");
        let pool = NodePool::serving(&cluster, &[&namespace])
            .managed_by_terraform()
            .start()?;
        let operator = Operator::start(&cluster, &release)?;
        let widget = operator.widgets.object(&format!("{namespace}/a"), &[]);
        let charts = [
            operator.chart(CrdPlacement::Folder, &[])?,
            Chart::new()?.file("templates/widget.yaml", widget)?,
        ];
        let after = format!("depends_on = [helm_release.operator]\n{widgets_arguments}");
        let hcl = pool.hcl()
            + &Stack::helm_release("operator", &release, &charts[0], "")
            + &Stack::helm_release(
                "widgets",
                &format!("{namespace}/widgets"),
                &charts[1],
                &after,
            )
            + CONSUMER;
        let stack = stack(cli, &cluster)?;
        stack.write(&hcl)?.apply().succeeds()?;
        operator.cloud.wait_for(1)?;
        Ok(Self {
            stack,
            pool,
            operator,
            _charts: charts,
        })
    }

    fn check(&self) -> Result<Invocation> {
        Ok(check(&state_json(&self.stack)?).args(POOL))
    }

    /// Returns how many cloud resources leaked.
    fn destroy(&self, tenths_for_the_pool: u32) -> Result<usize> {
        let destroy = self.stack.destroy().env("POOL", self.pool.folder());
        destroy
            .env("TRIES", tenths_for_the_pool.to_string())
            .succeeds()?;
        Ok(self.operator.cloud.resources()?.len())
    }
}

fn a_flagged_stack_leaks(cli: Cli) -> Result<()> {
    // With the operator gone, a Helm that waited would only time out.
    let racing = Racing::apply(cli, "wait = false")?;
    let printed = racing.check()?.fails()?;
    printed.mentions(&["race: helm_release.operator", "race: helm_release.widgets"]);
    assert_eq!(racing.destroy(600)?, 1);
    assert_eq!(
        racing.pool.lost_pods().len(),
        1,
        "the operator's pod died with its node"
    );
    Ok(())
}

fn its_printed_lines_stop_the_leak(cli: Cli) -> Result<()> {
    let racing = Racing::apply(cli, "wait = true\n timeout = 60")?;
    edits::apply(racing.stack.folder(), &racing.check()?.fails()?.stdout)?;
    racing.stack.apply().succeeds()?;
    racing.check()?.arg("--strict").succeeds()?;
    assert_eq!(racing.destroy(10)?, 0);
    Ok(())
}

fn suggested_guards_plan_with_the_real_provider(cli: Cli) -> Result<()> {
    let chart = Chart::new()?;
    let hcl = [
        Stack::helm_release("single", "f/argocd", &chart, ""),
        Stack::helm_release("bare", "e/karpenter", &chart, ""),
        r#"resource "teardown_helm_wait_guard" "bare" {
  release   = helm_release.bare.name
  namespace = helm_release.bare.namespace
}
"#
        .to_owned(),
        Stack::helm_release("counted", "a${count.index}/kueue", &chart, "count = 2"),
    ];
    let stack = stack(cli, &Cluster::shared()?)?;
    let printed = check(&plan_json(stack.write(&hcl.concat())?)?).fails()?;
    printed.mentions(&["in a module"]);
    edits::apply(stack.folder(), &printed.stdout)?;

    let plan = plan_json(&stack)?;
    assert_eq!(findings(check(&plan))?, ["unguarded helm_release.counted"]);
    let plan: Value = serde_json::from_str(&plan)?;
    let recipes: Vec<&str> = (plan.items("/planned_values/root_module/resources").iter())
        .filter(|resource| resource["type"] == "teardown_helm_wait_guard")
        .map(|guard| guard.text("/values/step/0/recipe"))
        .collect();
    assert_eq!(recipes, ["karpenter", "argocd"]);
    Ok(())
}

#[test]
fn its_suggestions_destroy_the_whole_cluster_example_cleanly() -> Result<()> {
    let variables = json!({ "helm_timeout": 120 });
    let example = WholeCluster::start(Cli::Terraform, BINARY.as_ref(), variables, seconds(0))?;
    let stack = &example.stack;
    example.remove_block()?;
    example.apply()?;
    let check =
        || Ok::<_, anyhow::Error>(check(&plan_json(stack)?).args(["--cluster", "terraform_data"]));

    let unnamed = super::check(&state_json(stack)?).fails()?;
    unnamed.mentions(&["count or for_each", "name it with --cluster"]);
    let printed = check()?.fails()?;
    printed
        .mentions(&[
            "teardown_cluster",
            "holds = [module.pool.id]",
            "any line to add",
        ])
        .omits(&["for_each", "--cluster"]);
    edits::apply(stack.folder(), &printed.stdout)?;
    stack.apply().succeeds()?;
    let plan = stack.plan().arg("-destroy").succeeds()?.stdout;
    let line = plan
        .lines()
        .find(|it| it.trim().starts_with("also_delete = [\""))
        .context("no line")?;
    let edit = format!("  Add to resource \"teardown_cluster\" \"this\":\n{line}");
    edits::apply(stack.folder(), &edit)?;
    stack.apply().succeeds()?;

    check()?.succeeds()?.omits(&["too wide"]);
    stack.destroy().succeeds()?;
    assert_eq!(example.cloud.resources()?, WholeCluster::OUT_OF_BOUNDS);
    Ok(())
}
