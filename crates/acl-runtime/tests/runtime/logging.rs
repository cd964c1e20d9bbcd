//! Configuration is logged.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use acl_runtime::ops::{Conv, ConvOptions};
use acl_runtime::{Context, DataType, Operator, Result, TensorInfo};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Keeps the fields of all events as text.
#[derive(Default)]
struct Transcript(Mutex<String>);

impl Subscriber for Transcript {
    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(self.0.lock().unwrap(), "{field}={value:?} ").unwrap()
        });
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn an_operator_logs_its_parameters_and_kernel() -> Result<()> {
    let transcript = Arc::new(Transcript::default());
    tracing::subscriber::set_global_default(transcript.clone()).unwrap();
    // Another test may have logged meanwhile, and cached that nobody listens.
    tracing::callsite::rebuild_interest_cache();
    let (src, weights) = (
        TensorInfo::new([1, 77, 9, 9], DataType::F32)?,
        TensorInfo::new([77, 1, 3, 3], DataType::F32)?,
    );
    let conv =
        Conv::new(&Context::default(), &src, &weights, None, &ConvOptions::default().groups(77))?;
    let text = transcript.0.lock().unwrap().clone();
    assert!(
        text.contains(&format!("operator=\"Conv2d\" kernel={:?}", conv.kernel()))
            && text.contains("groups: 77")
    );
    Ok(())
}
