//! The nightly destroy of `examples/whole-cluster`, with the pool of its controllers dead.

use std::time::Duration;

use super::{wait_until_dead, with_its_last_line};
use crate::support::*;

#[test]
fn it_takes_two_attempts_and_the_receipt_has_all_that_leaked() -> Result<()> {
    let variables = json!({ "helm_timeout": 60 });
    let example = WholeCluster::start(Cli::Tofu, BINARY.as_ref(), variables, Duration::ZERO)?;
    example.apply()?;
    example.pool.fail()?;
    wait_until_dead(&example.cluster, "kube-system")?;
    let reports = Scratch::new("reports")?;
    let destroy = || {
        example
            .stack
            .destroy()
            .env("TEARDOWN_REPORT_DIR", &*reports)
    };

    let failure = destroy().env("TEARDOWN_TIMEOUT", "3s").fails()?;
    failure
        .error_mentions(&[
            "ingress.k8s.aws/resources",
            "karpenter.sh/termination",
            "ebs.csi.aws.com",
        ])
        .omits(&["TEARDOWN_CLEAN"]);
    let lines = Vec::from_iter(failure.stderr.lines());
    assert!(lines.len() <= 40, "{}", failure.stderr);
    assert!(
        lines[..12]
            .iter()
            .any(|it| it.contains(&example.pool.nodes()[0])),
        "{}",
        failure.stderr
    );
    // Every timeout is five minutes again, which is longer than a command may take here.
    with_its_last_line(destroy(), &failure)?.succeeds()?;
    assert_eq!(example.stack.resources()?, NOTHING);

    let receipt = Invocation::of(BINARY).arg("report").arg(&*reports);
    let receipt = receipt.arg("--fail-on-leak").run()?;
    assert_eq!(receipt.code, Some(3), "{receipt}");
    let leaked = example.cloud.resources()?;
    assert!(leaked.len() >= 12, "{leaked:?}");
    for resource in &leaked {
        let (class, name) = resource.split_once('/').context("a class")?;
        let name = match class {
            // Nothing of these is outside the cluster. The simulators only keep count of them.
            "scaledobjects.keda.sh" | "scaledjobs.keda.sh" | "triggerauthentications.keda.sh" => {
                continue;
            }
            "cluster" => "edge.example.test",
            _ => name,
        };
        receipt.mentions(&[name]);
    }
    Ok(())
}
