"""Summarise a table by a few weighted rows: its ODM observers, radii and populations."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.inputs import add_table_arguments, load

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from outselect_py.tables import Table

_METADATA: dict[str, str | int] = {"format": "odm-coreset-table", "version": 1}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Observers are written in the file's own units; radius and spread are distances between "
        "scaled rows. With --label, each class gets its own coreset, of the size asked for."
    )
    add_table_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="a .csv, .tsv, .parquet or .rds file (default: CSV on standard output)",
    )
    parser.add_argument(
        "--max-observers", type=int, metavar="N", help="merge down to at most N observers"
    )
    parser.add_argument(
        "--n-observers", type=int, metavar="N", help="keep the N most populous, and drop the rest"
    )
    parser.add_argument(
        "--scaling",
        choices=("minmax", "standard", "none"),
        default="minmax",
        help="of each column, before distances are measured (default: minmax)",
    )
    parser.add_argument("--metric", choices=("euclidean", "manhattan"), default="euclidean")
    parser.add_argument(
        "--radius", type=float, help="of a new observer, in scaled units (default: estimated)"
    )
    parser.add_argument(
        "--expansion", type=float, default=0.1, help="how fast radii change (default: 0.1)"
    )
    parser.add_argument(
        "--shuffle",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="visit the rows in random order (default: yes)",
    )
    parser.add_argument("--seed", type=int, default=0, help="of that order (default: 0)")


def run(args: argparse.Namespace) -> None:
    import numpy as np
    import pandas as pd
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    from outselect_py.tables import check_output, encode

    if args.output:
        check_output(args.output, inputs=[args.file])
    loaded = load(args)
    table = encode(loaded.features)
    for note in table.notes:
        print(note, file=sys.stderr)
    values = table.values
    if args.scaling != "none":
        scaler = MinMaxScaler() if args.scaling == "minmax" else StandardScaler()
        values = scaler.fit_transform(values)

    cells = _cells_as_encoded(table)
    classes = np.zeros(len(cells), int)
    if loaded.labels is not None:
        labels = loaded.labels.reset_index(drop=True)
        classes = pd.factorize(labels, use_na_sentinel=False)[0]
        cells[str(labels.name)] = labels.astype("category")  # to be copied, not averaged
    members = pd.Series(classes).groupby(classes).indices.values()
    result = pd.concat(_summarise(cells.iloc[rows], values[rows], args) for rows in members)

    _write(result.reset_index(drop=True), args)
    covered = int(result.iloc[:, -2].sum())
    print(f"{len(result):,} observers for {covered:,} of {len(cells):,} rows.", file=sys.stderr)


def _cells_as_encoded(table: "Table") -> "pd.DataFrame":
    """The columns in use, typed as the encoder saw them: a stray word is a gap among numbers."""
    import pandas as pd

    from outselect_py.tables.frames import columns_at

    columns = {}
    for c in dict.fromkeys(table.encoder.origins.tolist()):
        name, position, coder, *_ = table.encoder.columns[c]
        column = columns_at(table.grid, [position])[0].reset_index(drop=True)
        if coder.noun == "category" or column.dtype.kind == "b":
            column = column.astype("category")
        elif column.dtype.kind not in "mM":
            column = pd.Series(table.cells[:, c])
            if coder.noun == "date":
                column = pd.to_datetime(column, unit="D")
        columns[name] = column
    return pd.DataFrame(columns)


def _summarise(
    cells: "pd.DataFrame", values: "np.ndarray", args: argparse.Namespace
) -> "pd.DataFrame":
    """One row per observer: its typical cells, then its radius, population and spread."""
    import pandas as pd

    from odm import ODM

    model = ODM(
        radius=args.radius,
        expansion=args.expansion,
        n_observers=args.n_observers,
        max_observers=args.max_observers,
        shuffle=args.shuffle,
        random_state=args.seed,
        metric=args.metric,
    ).fit(values)
    columns = {name: _typical(column, model.labels_) for name, column in cells.items()}
    measures = {"radius": model.radii_, "population": model.populations_, "spread": model.spreads_}
    for name, measure in measures.items():
        while name in columns:
            name = f"observer_{name}"
        columns[name] = pd.Series(measure)
    return pd.DataFrame(columns, index=range(len(model.observers_)))


def _typical(column: "pd.Series", observers: "np.ndarray") -> "pd.Series":
    """Each observer's mean number or date, or commonest category, over the cells present."""
    import numpy as np

    if column.dtype.kind == "f":
        column = column.replace([np.inf, -np.inf], np.nan)
    if column.dtype.kind in "fmM":
        return column.groupby(observers).mean()
    pairs = column.reset_index(drop=True).to_frame("cell").assign(observer=observers)
    commonest = pairs.value_counts().loc[lambda counts: counts > 0].index.to_frame()
    return commonest.drop_duplicates("observer").set_index("observer")["cell"]


def _write(result: "pd.DataFrame", args: argparse.Namespace) -> None:
    from outselect_py.tables import write_table

    if args.output:
        metadata = {**_METADATA, "scaling": args.scaling, "metric": args.metric}
        write_table(result, args.output, inputs=[args.file], metadata=metadata)
        return
    with tempfile.TemporaryDirectory() as folder:  # the writer keeps text safe for spreadsheets
        path = Path(folder, "coreset.csv")
        write_table(result, path)
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.flush()
