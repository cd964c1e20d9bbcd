"""Sessions with state."""

from typing import Any

import numpy as np
import pytest

import acl_ml
import models


def flat(array: Any) -> Any:
    return array.ravel().tolist()


def test_a_cache_grows_is_rewound_and_is_reset() -> None:
    session = acl_ml.InferenceSession(models.recorder()).stateful(kv_cache=True)
    assert [arg.name for arg in session.get_inputs() + session.get_outputs()] == ["new", "doubled"]
    assert session.state("past") is None
    [first] = session.run(None, {"new": [[1], [2], [3]]})
    session.reserve(100)
    before = session.state("past")
    session.rewind(1)
    assert flat(session.run(None, {"new": [[9]]})[0]) == [2, 18]
    assert (flat(first), flat(before), session.cached_len) == ([2, 4, 6], [1, 2, 3], 2)
    session.reset()
    assert flat(session.profile(None, {"new": [[5]]}).outputs[0]) == [10]


def test_each_session_has_its_own_state_and_outlives_the_model() -> None:
    model = acl_ml.InferenceSession(models.arithmetic())
    one, other = (model.stateful({"a": "sum"}, dims={"n": 2}) for _ in range(2))
    del model
    other.set_state("a", np.array([20, 10], np.float32)[::-1])
    for session in (one, one, other):
        session.run(None, {"b": [1, 2]})
    assert (flat(one.state("a")), flat(other.state("a"))) == ([2, 4], [11, 22])
    one.set_state("a", [3, 4])
    assert flat(one.run(["product"], {"b": [2, 2]})[0]) == [6, 8]


def test_only_the_selected_positions_are_given() -> None:
    session = acl_ml.InferenceSession(models.recorder()).stateful(kv_cache=True)
    session.select_positions("doubled", -1)
    assert flat(session.run(None, {"new": [[1], [2], [3]]})[0]) == [6]


def test_states_must_exist() -> None:
    model = acl_ml.InferenceSession(models.arithmetic())
    with pytest.raises(acl_ml.InvalidArgument, match="no KV cache"):
        model.stateful(kv_cache=True)
    with pytest.raises(acl_ml.InvalidArgument, match='no input "c"'):
        model.stateful({"c": "sum"})
    with pytest.raises(acl_ml.InvalidArgument, match="not among the states"):
        model.stateful({"a": "sum"}).state("b")
