//! Every kernel variant against an independent reference.

mod accuracy;
mod cases;
mod harness;
mod planted;
mod selection;
mod soundness;
