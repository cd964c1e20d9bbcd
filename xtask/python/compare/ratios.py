"""What alternate timings say about two engines, and whether to believe it."""

from collections.abc import Sequence
from statistics import median


def turn_by_turn(theirs: Sequence[float], ours: Sequence[float]) -> float:
    """The median over the turns of their time divided by ours, in which slow drift cancels.

    >>> turn_by_turn([2.0, 4.0, 6.0], [1.0, 2.0, 9.0])
    2.0
    """
    return median(a / b for a, b in zip(theirs, ours, strict=True))


def is_noise(rivals: Sequence[Sequence[float]], ours: Sequence[float], tolerance: float) -> bool:
    """Whether the turns and the medians disagree about the ratio to the fastest of the rivals.

    A machine that drifts slows both alike:

    >>> is_noise([[2.0, 2.6, 3.0], [5.0, 6.0, 7.0]], [1.0, 1.3, 1.5], 0.05)
    False

    One that changes speed between turns can make a win of a loss:

    >>> theirs, ours = [4.7, 4.7, 4.7, 7.1, 7.1], [3.3, 5.0, 5.0, 5.0, 5.0]
    >>> round(turn_by_turn(theirs, ours), 2), round(median(theirs) / median(ours), 2)
    (1.42, 0.94)
    >>> is_noise([theirs], ours, 0.05)
    True
    """
    by_turns = min(turn_by_turn(theirs, ours) for theirs in rivals)
    by_medians = min(map(median, rivals)) / median(ours)
    return max(by_turns / by_medians, by_medians / by_turns) > 1 + tolerance
