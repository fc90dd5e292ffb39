//! Turns a panic into a diagnostic.

use std::cell::Cell;
use std::io::Write;
use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use crate::Diagnostic;

thread_local! {
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Replaces the default hook, which prints the panic's message: that can quote a secret.
pub(super) fn install_hook() {
    std::panic::set_hook(Box::new(|info| {
        let location = info.location().map(ToString::to_string);
        let place = location.as_deref().unwrap_or("an unknown place");
        let _ = writeln!(
            std::io::stderr(),
            "[ERROR] the provider panicked at {place}"
        );
        LOCATION.set(location);
    }));
}

pub(super) async fn catch<T>(work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|payload| {
        let location = LOCATION.take().map(|place| format!(" at {place}")).unwrap_or_default();
        // Only a literal is sure to hold no secret.
        let message = payload.downcast_ref::<&str>().map(|text| format!(": {text}")).unwrap_or_default();
        Diagnostic::error(
            "The provider panicked",
            format!("This is a bug in the provider; please report it. It panicked{location}{message}."),
        )
    })
}
