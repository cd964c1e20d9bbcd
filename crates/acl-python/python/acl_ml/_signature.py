"""What a model takes, gives, and says about itself."""

from __future__ import annotations

import re
from dataclasses import dataclass

from acl_ml import _native
from acl_ml._arrays import ELEMENT_TYPES


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A dimension is a size, a name, or None if it has neither."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """The descriptions that come with a model. `graph_description` is always empty."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]
    graph_description: str = ""


def node_arg(port: _native.Port) -> NodeArg:
    element = ELEMENT_TYPES[port["data_type"]].onnx if port["data_type"] else "undefined"
    # acl names a dimension that the file leaves unnamed after a tensor and an axis.
    shape = [
        None if isinstance(dim, str) and re.fullmatch(r".+\.\d", dim) else dim
        for dim in port["dims"]
    ]
    return NodeArg(port["name"], f"tensor({element})", shape)
