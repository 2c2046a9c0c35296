"""A file of plain NumPy arrays with a JSON manifest and a format version. It holds no pickle."""

import json
import secrets
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Stored = TypeVar("Stored")

# What NumPy, zipfile and json raise on bytes that are not what they expect.
_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A path to write to, which replaces `target` only if the block finishes."""
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class ArchiveFormat:
    name: str
    version: int
    noun: str
    remedy: str
    """What to do about a damaged file."""

    def write(
        self, path: Path, arrays: Mapping[str, np.ndarray], details: Mapping[str, Any]
    ) -> None:
        """A failure leaves any old file whole."""
        manifest = {"format": self.name, "version": self.version, **details}
        text = json.dumps(manifest, default=lambda number: number.item())
        entries: dict[str, Any] = {"manifest": np.frombuffer(text.encode(), np.uint8), **arrays}
        with atomic_path(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **entries)

    def read(
        self, path: Path, build: Callable[[Mapping[str, np.ndarray], dict[str, Any]], Stored]
    ) -> Stored:
        """`build(arrays, manifest)`, whose errors count as damage too."""
        with path.open("rb") as file:
            try:
                arrays = np.load(file, allow_pickle=False)
                manifest = json.loads(arrays["manifest"].tobytes())
                if manifest["format"] != self.name:
                    raise ValueError("another format")
                if manifest["version"] <= self.version:
                    return build(arrays, manifest)
            except _DAMAGE as error:
                raise self.damaged(path) from error
        raise ValueError(
            f"{path} has {self.noun} format {manifest['version']}, and this release reads up to "
            f"{self.version}. Upgrade outselect-py."
        )

    def damaged(self, path: object) -> ValueError:
        return ValueError(f"{path} is damaged, or is not a {self.noun}. {self.remedy}")
