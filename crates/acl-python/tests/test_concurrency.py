"""Threads, signals and forks. A run of `ENDLESS` ends only if something stops it."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_ml
import models

ENDLESS = {"turns": 2**62, "x": [1]}
BRIEF = {"turns": 3, "x": [1]}
# Long enough for a run to have begun. If it has not, the tests hold all the same.
HEAD_START = 0.3


@contextmanager
def endless_run(session: acl_ml.InferenceSession | acl_ml.StatefulSession) -> Iterator[None]:
    """Keeps another thread inside a run, which it could not leave if it held the GIL."""
    options = acl_ml.RunOptions()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(session.run, None, ENDLESS, options)
        try:
            with pytest.raises(TimeoutError):
                run.result(HEAD_START)
            yield
        finally:
            options.terminate = True
        with pytest.raises(acl_ml.Fail, match="cancelled"):
            run.result()


def test_a_run_holds_up_no_other_and_terminate_stops_it() -> None:
    session = acl_ml.InferenceSession(models.looping())
    with endless_run(session):
        assert session.run(None, BRIEF) == [-1]
    assert session.run(None, BRIEF) == [-1]


def test_terminate_holds_until_it_is_cleared() -> None:
    session, options = acl_ml.InferenceSession(models.looping()), acl_ml.RunOptions()
    options.terminate = True
    for _ in range(2):
        with pytest.raises(acl_ml.Fail):
            session.run(None, BRIEF, options)
    options.terminate = False
    assert session.run(None, BRIEF, options) == [-1]


def test_ctrl_c_stops_a_run() -> None:
    session = acl_ml.InferenceSession(models.looping())
    # A process that a shell starts in the background inherits SIGINT as ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(HEAD_START, signal.raise_signal, [signal.SIGINT]).start()
            session.run(None, ENDLESS)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert session.run(None, BRIEF) == [-1]


def test_a_signal_handler_runs_during_a_run_and_may_use_the_session() -> None:
    session, options = acl_ml.InferenceSession(models.looping()), acl_ml.RunOptions()
    results = []

    def handler(*_: object) -> None:
        results.append(session.run(None, BRIEF))
        options.terminate = True

    previous = signal.signal(signal.SIGINT, handler)
    try:
        threading.Timer(HEAD_START, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(acl_ml.Fail):
            session.run(None, ENDLESS, options)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert results == [[-1]]


def check_square(session: acl_ml.InferenceSession, size: int) -> None:
    x = np.random.default_rng(size).integers(-4, 5, (size, size))
    assert_array_equal(session.run(None, {"x": x.astype(np.float32)})[0], x @ x)


def test_many_threads_share_a_session() -> None:
    session = acl_ml.InferenceSession(models.square())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda size: check_square(session, size), range(1, 160)))


def test_a_stateful_session_serves_one_call_at_a_time() -> None:
    session = acl_ml.InferenceSession(models.looping()).stateful()
    with endless_run(session), pytest.raises(acl_ml.Fail, match="another call"):
        session.reset()
    assert session.run(None, BRIEF) == [-1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_uses_sessions_that_the_parent_is_running() -> None:
    options = acl_ml.SessionOptions(intra_op_num_threads=3)
    square = acl_ml.InferenceSession(models.square(), options)
    looping = acl_ml.InferenceSession(models.looping())
    check_square(square, 256)

    def work() -> None:
        check_square(square, 256)
        assert looping.run(None, BRIEF) == [-1]

    with endless_run(looping):
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    assert child.exitcode == 0
