"""The error for a table that cannot be used, and the wording that its messages share."""

from collections.abc import Iterable


class TableError(ValueError):
    """A table cannot be used. The message names the cause and the remedy."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
