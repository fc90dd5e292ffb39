//! The race between a node pool and a chart that holds both a controller and its objects.

use crate::support::*;

on_both_clis!(with_it_the_destroy_is_clean);
on_alternate_clis!(without_the_provider_the_destroy_fails_and_leaks);

fn without_the_provider_the_destroy_fails_and_leaks(cli: Cli) -> Result<()> {
    let cluster = Cluster::shared()?;
    let demo = Demo::run(
        &cluster,
        cli,
        BINARY.as_ref(),
        "without-provider",
        &cluster.group(),
    )?;
    assert_eq!(demo.destroy.code, Some(1), "{}", demo.destroy);
    assert_eq!(demo.in_state, ["helm_release.operator"]);
    assert_eq!(demo.leaked.len(), 3);
    assert_eq!(demo.stuck.len(), 3);
    Ok(())
}

fn with_it_the_destroy_is_clean(cli: Cli) -> Result<()> {
    let cluster = Cluster::shared()?;
    let demo = Demo::run(
        &cluster,
        cli,
        BINARY.as_ref(),
        "with-provider",
        &cluster.group(),
    )?;
    assert_eq!(demo.destroy.code, Some(0), "{}", demo.destroy);
    assert_eq!(demo.created.len(), 3);
    for left in [demo.leaked, demo.stuck, demo.lost_pods, demo.in_state] {
        assert!(left.is_empty(), "{left:?}");
    }
    demo.destroy
        .warning_mentions(&["Widget", "bucket", "database", "queue"]);
    assert!(!cluster.writes()?.iter().any(Request::patches_finalizers));
    Ok(())
}
