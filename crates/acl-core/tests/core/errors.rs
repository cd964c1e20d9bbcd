use std::error::Error as _;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use acl_core::{Error, ErrorKind};

#[test]
fn a_source_survives_places_and_clones_and_does_not_count_in_equality() {
    fn copy_of<T: Clone + Send + Sync + UnwindSafe + RefUnwindSafe>(value: &T) -> T {
        value.clone()
    }
    let cause = io::Error::new(io::ErrorKind::PermissionDenied, "locked");
    let error = copy_of(&Error::from_source(ErrorKind::System, cause).within("a").within("b"));
    assert_eq!(error.source().unwrap().to_string(), "locked");
    assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::PermissionDenied);
    assert_eq!(error, Error::new(ErrorKind::System, "b: a: locked"));
}

#[test]
fn other_errors_are_not_io_errors() {
    assert!(Error::invalid("wrong").source().is_none());
    let error = Error::from_source(ErrorKind::InvalidArgument, "x".parse::<u8>().unwrap_err());
    assert!(error.source().is_some() && error.io_error().is_none());
}
