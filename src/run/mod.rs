//! What the provider and the command line share: settings from the environment, one whole
//! teardown, progress, and the report as a file and as text.

mod options;
mod progress;
mod recorder;
mod teardown;
pub mod text;

pub(crate) use options::delete_owners;
pub use options::{OnUnreachable, Options, OptionsError, RunArguments};
pub use progress::{Progress, ProgressTarget};
pub use recorder::{report_path, write_report};
pub use teardown::{Teardown, unconnected};
