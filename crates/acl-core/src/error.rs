//! The one error type of every acl crate.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

/// The result of any fallible acl call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, a tensor or a model breaks a rule.
    InvalidArgument,
    /// The request is well formed, but acl does not implement it.
    Unsupported,
    /// Memory could not be allocated.
    OutOfMemory,
    /// The operating system refused something: a file, a thread. For a file,
    /// [`Error::io_error`] tells why.
    System,
    /// A run was stopped on request.
    Cancelled,
}

/// What went wrong, where, what was expected and what was given.
///
/// The message is complete: it includes that of the [source](std::error::Error::source), if there
/// is one. Errors are equal if their kinds and messages are.
// One pointer, so that the many functions that only pass an error on stay small.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: Box<str>,
    source: Option<Source>,
}

/// It is only ever read, so no panic can leave it half changed.
struct Source(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::with_message(kind, message.to_string())
    }

    #[inline(never)]
    fn with_message(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message: message.into(), source: None }))
    }

    /// An error with the message of another, which it keeps as its source.
    ///
    /// ```
    /// use std::io;
    ///
    /// use acl_core::{Error, ErrorKind};
    ///
    /// let cause = io::Error::new(io::ErrorKind::NotFound, "it is gone");
    /// let error = Error::from_source(ErrorKind::System, cause).within("weights.bin");
    /// assert_eq!(error.to_string(), "weights.bin: it is gone");
    /// assert_eq!(error.io_error().map(io::Error::kind), Some(io::ErrorKind::NotFound));
    /// ```
    #[cold]
    pub fn from_source(
        kind: ErrorKind,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let mut error = Self::new(kind, &source);
        error.0.source = Some(Source(AssertUnwindSafe(Arc::new(source))));
        error
    }

    /// An [`ErrorKind::InvalidArgument`] error.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// An [`ErrorKind::Unsupported`] error.
    pub fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The source, if that is a failure to open or read a file.
    pub fn io_error(&self) -> Option<&io::Error> {
        std::error::Error::source(self)?.downcast_ref()
    }

    /// Puts the name of an operator, argument or node before the message.
    #[must_use]
    pub fn within(self, place: impl fmt::Display) -> Self {
        self.prefixed(&place)
    }

    #[cold]
    #[inline(never)]
    fn prefixed(mut self, place: &dyn fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message).into();
        self
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.0.kind == other.0.kind && self.0.message == other.0.message
    }
}

impl Eq for Error {}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, message, .. } = &*self.0;
        f.debug_struct("Error").field("kind", kind).field("message", message).finish()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let Source(AssertUnwindSafe(source)) = self.0.source.as_ref()?;
        Some(&**source)
    }
}

/// [`Error::within`] for results.
pub trait ResultExt {
    /// Names the place of the error, if there is one.
    #[must_use]
    fn within(self, place: impl fmt::Display) -> Self;
}

impl<T> ResultExt for Result<T> {
    #[inline]
    fn within(self, place: impl fmt::Display) -> Self {
        self.map_err(|error| error.within(place))
    }
}

/// Returns an invalid-argument error with a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Error::invalid(format_args!($($message)+)))
    };
}

/// Returns an invalid-argument error unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($message)+);
        }
    };
}
