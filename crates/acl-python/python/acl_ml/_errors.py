"""The exceptions. Each is also the built-in one that fits."""


class Error(Exception):
    """The base of acl's exceptions."""


class Fail(Error, RuntimeError):
    """A run was terminated, or could not go ahead."""


class InvalidArgument(Error, ValueError):
    """An input, a name or an option breaks a rule."""


class InvalidGraph(Error, ValueError):
    """The file is not a valid ONNX model."""


class NoSuchFile(Error, FileNotFoundError):
    """The model's file or its external data is missing."""


class Unsupported(Error, NotImplementedError):
    """The request is well formed, but acl does not implement it."""


class RuntimeException(Error, RuntimeError):
    """acl panicked, which is a bug."""
