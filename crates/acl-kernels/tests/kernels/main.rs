//! Every kernel variant against an independent reference.

mod accuracy;
mod rows;
