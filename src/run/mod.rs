//! What the provider and the command line share: settings from the environment, one whole
//! teardown, progress, and the report as a file and as text.

mod catalog_file;
pub(crate) mod json;
mod options;
mod parent_stderr;
mod progress;
mod recorder;
mod teardown;
pub mod text;

pub(crate) use catalog_file::add_catalog_file;
pub(crate) use options::{Consents, abandons, delete_owners};
pub use options::{OnUnreachable, Options, OptionsError, RunArguments};
pub use progress::{Progress, ProgressTarget};
pub(crate) use recorder::{ReportFile, write_full_report};
pub use recorder::{report_path, write_report};
pub use teardown::{Teardown, unconnected};
