"""The error for a table that cannot be used, and the wording that its messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class TableError(ValueError):
    """A table cannot be used. The message names the cause and the remedy."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    if not path.exists():
        raise TableError(f"There is no file {path}. Check the name and the folder.")
    try:
        yield
    except TableError as error:
        raise TableError(f"Cannot read {path}. {error}") from error.__cause__
    except UnicodeError as error:
        raise TableError(
            f"Cannot read {path}. Its text is in another encoding. Save it as UTF-8, or pass "
            "--encoding cp1252 for a Windows CSV file, utf-16 for 'Unicode text'."
        ) from error
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        # Each format's library has its own assortment of errors for a damaged file.
        detail = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise TableError(
            f"Cannot read {path}. It is damaged, or not the kind of file that its name says "
            f"({detail}). Export it again, or correct its suffix."
        ) from error


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
