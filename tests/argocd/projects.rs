//! An Application is not finalized once its AppProject has gone.

use crate::scene::*;

fn in_project(name: &str, project: &str) -> Value {
    with(application(name), "spec project", project)
}

/// `shop` is outside Argo CD's namespace, and `projects` deploys its project. `own` and `held` deploy theirs.
fn layouts() -> Result<Scene> {
    let held = with(project("held"), "metadata finalizers", json!([CASCADE]));
    let scene = Scene::start(&[
        ("projects", vec![project("team")]),
        ("shop", vec![balancer("shop"), settings("shop")]),
        ("own", vec![project("own"), balancer("own")]),
        ("held", vec![held.clone(), balancer("held")]),
    ])?;
    scene.put(&[
        project("own"),
        held,
        application("projects"),
        in_project("own", "own"),
        in_project("held", "held"),
    ])?;
    scene.synced(3)?;
    let late = annotated(in_project("shop", "team"), "sync-wave", "-1");
    scene.put(&[with(late, "metadata namespace", "shop")])?;
    scene.synced(4)?;
    scene.cloud.wait_for(3)?;
    Ok(scene)
}

#[test]
fn clean_keeps_each_project_until_its_applications_have_gone() -> Result<()> {
    let scene = layouts()?;
    scene.clean()?.succeeds()?;
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert!(
        !scene.cluster.exists("configmaps", "shop/shop")?,
        "its cascade ran"
    );
    Ok(())
}

#[test]
fn the_recipe_keeps_them_from_the_cascades() -> Result<()> {
    let scene = layouts()?;
    scene
        .recipe()?
        .succeeds()?
        .mentions(&["AppProject argocd/own"]);
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    Ok(())
}

#[test]
fn a_guard_deletes_its_releases_project_last() -> Result<()> {
    let scene = Scene::start(&[
        ("shop", vec![balancer("web")]),
        (
            "root",
            vec![
                project("inner"),
                annotated(in_project("blog", "inner"), "sync-wave", "0"),
            ],
        ),
        ("blog", vec![balancer("blog")]),
    ])?;
    let (stack, _chart) = scene.guarded_release(&[
        project("team"),
        in_project("shop", "team"),
        in_project("root", "team"),
    ])?;
    scene.synced(3)?;
    scene.cloud.wait_for(2)?;
    stack.destroy().succeeds()?;
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert_eq!(scene.deleted(PROJECTS)?, ["argocd/team"]);
    Ok(())
}
