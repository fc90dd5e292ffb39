//! What the provider and the command line share: settings from the environment, one whole
//! teardown, progress, and the report as a file and as text.

mod catalog_file;
pub mod json;
mod options;
mod parent_stderr;
mod preview_text;
mod progress;
mod report_file;
mod teardown;

pub use catalog_file::add_catalog_file;
pub use options::{Consents, OnUnreachable, Options, RunArguments};
pub use preview_text::PreviewText;
pub use progress::{Progress, ProgressTarget};
pub use report_file::ReportFile;
pub use teardown::{Teardown, unconnected};
