"""The exceptions, by ONNX Runtime's names and in its place for them."""

from acl_ml._errors import Fail, InvalidArgument, InvalidGraph, NoSuchFile, RuntimeException
from acl_ml._errors import InvalidGraph as InvalidProtobuf
from acl_ml._errors import Unsupported as NotImplemented

__all__ = [
    "EPFail",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]


class EPFail(Fail):
    """An execution provider failed. Applications catch it, but acl never raises it."""
