//! A destroy that is stopped writes nothing more, leaves no process, and can be repeated.

use crate::scene::*;
use crate::support::*;

on_both_clis!(a_stopped_destroy_stops_writing);

fn a_stopped_destroy_stops_writing(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let stack = &scene.stack;
    scene.put("victim-one", &[])?;
    scene.apply(&anchor(
        "it",
        &[
            r#"timeout = "1h""#,
            &step("delete", "gate", &[]),
            &step("delete", "victim", &[]),
        ],
    ))?;

    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        scene.put("gate", &[HOLD])?;
        let mut destroy = scene.destroy_until_blocked(stack.destroy(), "gate")?;
        assert!(!stack.provider_processes()?.is_empty());
        if signal == Signal::INT {
            destroy.ctrl_c()?
        } else {
            destroy.signal(signal)?
        }
        let output = destroy.fails()?;

        // A provider that is still at work now goes on to the second step.
        scene.let_go("gate")?;
        eventually_within(seconds(10), "the provider exits", || {
            Ok(stack.provider_processes()?.is_empty())
        })?;
        assert_eq!(
            scene.writes()?,
            ["delete gate"],
            "after {signal:?}: {output}"
        );
        assert_eq!(
            stack.resources()?,
            ["teardown_anchor.it"],
            "after {signal:?}: {output}"
        );
        output.omits(&["Plugin did not respond"]);
    }

    stack.destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    Ok(())
}
