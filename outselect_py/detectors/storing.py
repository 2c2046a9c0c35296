"""Nested parts as JSON beside plain arrays. Only listed classes, and only their listed fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables.frames import arrow_to_frame
from outselect_py.tables.writing import frame_to_arrow

Schema = Mapping[str, tuple[Any, str]]
"""From the name in a file to a class and its fields."""


class Packer:
    def __init__(self, schema: Schema) -> None:
        self.names = {kind: (name, fields.split()) for name, (kind, fields) in schema.items()}
        self.arrays: dict[str, np.ndarray] = {}
        self.parts: list[dict[str, Any]] = []
        """Each comes after those that it holds."""
        self._packed: dict[int, tuple[Any, Any]] = {}

    def pack(self, value: Any) -> Any:
        """A value that occurs twice is stored once."""
        if id(value) not in self._packed:
            self._packed[id(value)] = self._pack(value), value  # kept, or its id may be reused
        return self._packed[id(value)][0]

    def _pack(self, value: Any) -> Any:
        if type(value) in self.names:
            name, fields = self.names[type(value)]
            packed = {field: self.pack(getattr(value, field)) for field in fields}
            self.parts.append({"kind": name, "fields": packed})
            return {"part": len(self.parts) - 1}
        match value:
            case np.ndarray() | np.generic() if value.dtype.kind in "biuf":
                self.arrays[key := str(len(self.arrays))] = np.asarray(value)
                return {"array": key}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.pack(item) for item in value]
            case tuple():
                return {"tuple": self.pack(list(value))}
            case dict():
                return {"dict": self.pack([*map(list, value.items())])}
            case slice():
                return {"slice": self.pack([value.start, value.stop])}
            case pa.Array():
                return {"texts": value.to_pylist()}
            case pd.DataFrame():
                table, sink = frame_to_arrow(value), pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, table.schema) as stream:
                    stream.write_table(table)
                return {"frame": self.pack(np.frombuffer(sink.getvalue(), np.uint8))}
        raise TypeError(f"A {type(value).__name__} cannot be saved.")


class Unpacker:
    def __init__(self, schema: Schema, arrays: Mapping[str, np.ndarray], parts: list[Any]) -> None:
        self.arrays = dict(arrays)
        self.parts: list[Any] = []
        for part in parts:
            kind, names = schema[part["kind"]]
            fields = {name: self.unpack(part["fields"][name]) for name in names.split()}
            if issubclass(kind, tuple):
                self.parts.append(kind(**fields))
            else:
                self.parts.append(object.__new__(kind))
                vars(self.parts[-1]).update(fields)

    def unpack(self, packed: Any) -> Any:
        match packed:
            case {"part": number}:
                return self.parts[number]
            case {"array": key}:
                return self.arrays[key][()]
            case list():
                return [self.unpack(item) for item in packed]
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": items}:
                return dict(self.unpack(items))
            case {"slice": ends}:
                return slice(*self.unpack(ends))
            case {"texts": texts}:
                return pa.array(texts, pa.large_string())
            case {"frame": content}:
                return arrow_to_frame(pa.ipc.open_stream(self.unpack(content).tobytes()).read_all())
        return packed
