//! Every kernel variant against an independent reference.

mod accuracy;
#[cfg(unix)]
mod guard_page;
mod rows;
mod selection;
