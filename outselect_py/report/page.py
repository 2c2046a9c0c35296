"""One self-contained page about a recommendation."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import clone

from outselect_py.detectors import TableDetector
from outselect_py.detectors.sample import as_seed
from outselect_py.detectors.wording import shortened, spell
from outselect_py.report.origin import Origin, locate_rows, python_code, shell_code
from outselect_py.report.pictures import place_table, score_picture
from outselect_py.report.rows import flags_by_column, top_rows
from outselect_py.report.summary import render
from outselect_py.selector.plane import GOOD_ROC_AUC
from outselect_py.selector.ranking import Verdict
from outselect_py.tables import Note, atomic_path, check_destination, encode

MOST_TREATMENTS = 25
NAMES_PER_TREATMENT = 8
TREATMENT_WIDTH = 300


def render_report(
    verdict: Verdict,
    X: Any,
    detector: TableDetector,
    *,
    name: str | None = None,
    origin: Origin | None = None,
) -> str:
    """Fit a copy of `detector` on the raw table `X`, and return the page as HTML.

    `name` heads the page. If `X` is a path, or `origin` says how it was read from one, the page's
    code reads that file.
    """
    table = encode(X, ignore=detector.ignore)
    grid = table.grid
    origin = origin or Origin(str(Path(X).expanduser()) if isinstance(X, str | Path) else None)
    if detector.examples is not None and origin.known_rows is None:
        origin = replace(origin, known_rows=locate_rows(detector.examples, [grid]))
    if detector.inlier_examples is not None and origin.harmless_rows is None:
        origin = replace(origin, harmless_rows=locate_rows(detector.inlier_examples, [grid]))
    fitted = clone(detector).set_params(random_state=as_seed(detector.random_state)).fit(table)
    return render(
        "page.html",
        verdict,
        fitted._candidate,
        title=name or Path(origin.file or "Your table").name,
        n_rows=origin.n_rows or len(grid),
        n_scored=len(grid),
        n_columns=grid.shape[1] + origin.left_out.shape[1],
        fitted=fitted,
        place=place_table(table, fitted),
        good_roc_auc=GOOD_ROC_AUC,
        score_picture=score_picture(fitted.decision_scores_, fitted.threshold_),
        top=top_rows(table, fitted, origin.left_out),
        by_column=flags_by_column(table, fitted),
        looking_for=verdict.looking_for,
        treatments=_treatments(fitted.notes_, origin),
        most_treatments=MOST_TREATMENTS,
        python=python_code(fitted, origin),
        shell=shell_code(fitted, origin),
    )


def check_page_path(path: Path, inputs: Iterable[str | Path] = ()) -> Path:
    path = path.expanduser()
    check_destination(path, inputs=inputs)
    # This also spares a table that was named by mistake, as in `--report TABLE.csv OTHER.csv`.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write the report to {path}. End its name with .html.")
    return path


def write_page(page: str, path: Path) -> None:
    with atomic_path(check_page_path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def _treatments(notes: tuple[Note, ...], origin: Origin) -> list[dict[str, Any]]:
    """Columns that were treated alike share a line."""
    reasons = {True: "left out, as it is the index", False: "left out, as you asked"}
    asked = [Note(str(name), reasons[name in origin.saved_index]) for name in origin.left_out]
    groups: dict[str, list[str]] = {}
    for note in (*asked, *notes):
        groups.setdefault(note.treatment, []).append(note.column)
    return [
        {
            "text": shortened(
                treatment[0].upper() + treatment[1:].removesuffix("."), TREATMENT_WIDTH
            ),
            "columns": [spell(name) for name in names[:NAMES_PER_TREATMENT] if name],
            "count": sum(map(bool, names)),
        }
        for treatment, names in groups.items()
    ]
