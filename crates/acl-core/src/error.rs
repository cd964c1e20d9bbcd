//! The one error type of every acl crate.

use std::fmt;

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
    /// The operating system refused something: a file, a thread.
    System,
    /// A run was stopped on request.
    Cancelled,
}

/// What went wrong, where, what was expected and what was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into() }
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
        self.kind
    }

    /// Puts the name of an operator, argument or node before the message.
    #[must_use]
    pub fn within(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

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
