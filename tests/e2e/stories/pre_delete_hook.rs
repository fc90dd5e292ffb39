//! `examples/pre-delete-hook`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sim::policy::POLICIES;

use super::record::in_order;
use super::*;

const CONTROLLER: &str = "policies/config-policy-controller";

#[test]
fn the_controller_goes_only_once_its_policies_are_free() -> Result<()> {
    let cluster = own_cluster()?;
    let cloud = Cloud::new()?;
    let hook_works = Arc::new(AtomicBool::new(false));
    let works = hook_works.clone();
    let hook = move |view: &View, pod: &Value| match works.load(Ordering::Relaxed) {
        true => sim::policy::trigger_uninstall(view, pod),
        false => Ok(PodOutcome::Failed(
            "starting\nthe hub did not answer\n".into(),
        )),
    };
    let _pool = NodePool::serving(&cluster, &["policies"])
        .run_to_completion(hook)
        .start()?;
    let _controller = sim::policy::start(&cluster, CONTROLLER, &cloud);
    let stack = example(Cli::Tofu, "pre-delete-hook", &cluster, json!({}))?;
    stack.apply().succeeds()?;
    populate(&cluster, "pre-delete-hook")?;
    cloud.wait_for(3)?;

    stack
        .destroy()
        .fails()?
        .error_mentions(&["trigger-uninstall", "the hub did not answer"]);
    assert!(cluster.exists("deployments.apps", CONTROLLER)?);

    hook_works.store(true, Ordering::Relaxed);
    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;
    golden::check("pre-delete-hook", reports.folder(), &cluster)?;

    reports.assert_clean()?;
    assert!(!cluster.exists("pods", "policies/trigger-uninstall")?);
    assert!(cluster.writes()?.iter().all(|write| write.kind != POLICIES));
    let (policies, history) = (cluster.list(POLICIES, "policies")?, History::of(&cluster)?);
    assert_eq!((policies.len(), cloud.resources()?.len()), (3, 3));
    for policy in policies {
        assert_eq!(policy.finalizers(), [""; 0]);
        in_order(&[
            history.finalizers_changed(POLICIES, &policy.key()),
            history.deleted("deployments.apps", CONTROLLER),
        ]);
    }
    Ok(())
}
