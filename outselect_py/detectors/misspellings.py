"""Rare levels of a category that are one keystroke from a common level."""

from collections.abc import Sequence

import numpy as np

MOST_LEVELS = 300
MOST_COPIES = 3
TIMES_COMMONER = 20
SHORTEST_WORD = 5  # shorter ones differ by a letter on purpose, as Iran and Iraq do


def misspellings(levels: Sequence[str], counts: np.ndarray) -> dict[int, int]:
    """From the code of each slip to that of the level that was meant."""
    if len(levels) > MOST_LEVELS:
        return {}
    return {
        rare: common
        for rare in np.flatnonzero(counts <= MOST_COPIES).tolist()
        for common in np.flatnonzero(counts >= TIMES_COMMONER * counts[rare]).tolist()
        if _is_slip(levels[rare].casefold(), levels[common].casefold())
    }


def level_meant(cell: str, levels: Sequence[str]) -> str | None:
    """The level that a new one is a slip for, if there is one."""
    others = [level for level in levels if level != cell] if len(levels) <= MOST_LEVELS else []
    return next((level for level in others if _is_slip(cell.casefold(), level.casefold())), None)


def _is_slip(typed: str, meant: str) -> bool:
    if typed == meant:
        return len(meant) > 1
    # Words are compared one by one, so that "type A" is no slip for "type B".
    words = typed.split(), meant.split()
    differing = [pair for pair in zip(*words, strict=False) if pair[0] != pair[1]]
    if len(words[0]) != len(words[1]) or len(differing) != 1:
        return "".join(words[0]) == "".join(words[1])
    first, second = differing[0]
    is_word = len(second) >= SHORTEST_WORD and (first + second).isalpha()
    return (
        is_word and first[0] == second[0] and not _shortened(first).isdisjoint(_shortened(second))
    )


def _shortened(word: str) -> set[str]:
    """Two words share one of these if a letter was added, dropped, replaced or moved."""
    return {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}
