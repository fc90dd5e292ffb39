//! Advice on objects that keep coming back.

use crate::plan::object::{Object, Owner};
use crate::plan::step::Step;
use crate::plan::words::excerpt;

const STOP_IT: &str =
    "Stop that, and repeat this. For later destroys, stop it in an earlier step, and apply";

/// Who makes an object again and again, and what to do about it. `field_manager` is the last resort.
pub fn about_returns(
    step: &Step,
    object: &Object,
    top_owner: Option<&Owner>,
    field_manager: Option<&str>,
) -> String {
    let could_delete_owners = step.deletion().is_some_and(|it| !it.owners);
    match (top_owner, &object.manager) {
        (Some(Owner { kind, name, .. }), _) => {
            let next = match (could_delete_owners, step.draining.is_some()) {
                (true, true) => {
                    "To delete that too, repeat this with TEARDOWN_DELETE_OWNERS=true. For later destroys, set delete_owners = true on the guard and apply"
                }
                (true, false) => {
                    "Delete that, and repeat this. For later destroys, set delete_owners = true or delete that in an earlier step, and apply"
                }
                (false, _) => STOP_IT,
            };
            let direct = object
                .owners
                .iter()
                .find(|it| it.controller && (&it.kind, &it.name) != (kind, name));
            let through = direct.map(|it| format!(", through {} {}", it.kind, it.name));
            format!(
                "its owner is {kind} {name}{}. {next}",
                through.unwrap_or_default()
            )
        }
        (None, Some(manager)) => {
            format!(
                "{manager} applies it. Suspend or delete that, and repeat this. For later destroys, do so in an earlier step, and apply"
            )
        }
        (None, None) => {
            let name = excerpt(field_manager.unwrap_or("unknown"));
            format!("its field manager is \"{name}\". {STOP_IT}")
        }
    }
}
