"""The manual's catalogue, written from the features' declarations."""

from collections.abc import Iterator
from itertools import groupby

from outselect_py.features.declaration import Family
from outselect_py.features.registry import FEATURES, GROUPS, Feature
from outselect_py.features.summaries import STATISTICS

_OPENING = """# Feature catalogue

Generated from `features.catalogue()`, which has a row for each feature.
[Meta-features](features.md) defines the terms.

- `*` is the scaling: `1` for min-max and `3` for median-IQR. † needs labels.
- `{S}` is each of `Mean`, `Median`, `SD`, `IQR`, `Max`, `Min`, `95P` and `05P` (in the graph, `Q95`
  and `Q05`). Such a feature is the ratio of that statistic between two groups of rows.
- Density, local density and residual features are means over their fits.
- Numbers in brackets say how the original differs, and are explained at the end.
"""


def catalogue_page() -> str:
    """As Markdown, with a feature's two scalings, and a ratio's eight statistics, on one line."""
    lines, numbers = [_OPENING.rstrip()], dict[str, int]()
    for group in GROUPS:
        lines += ["", f"## {group}", ""]
        listed = [f for f in FEATURES.values() if f.family.group == group]
        once = (feature for feature in listed if feature.scaling != "median_iqr")
        for family, features in groupby(once, lambda feature: feature.family):
            notes = [numbers.setdefault(remark, len(numbers) + 1) for remark in _remarks(family)]
            mark = f" [{','.join(map(str, notes))}]" if notes else ""
            for name, says in _items([*features]):
                lines.append(f"- `{name}`{'†' * family.needs_labels}: {says}{mark}")
    lines += ["", "## In the original", "", *(f"{n}. {remark}" for remark, n in numbers.items())]
    return "\n".join(lines) + "\n"


def _items(features: list[Feature]) -> Iterator[tuple[str, str]]:
    names = [f"{f.name[:-1]}*" if f.scaling else f.name for f in features]
    opening = f"Ratio of the {STATISTICS[0]} of "
    if features[0].meaning.startswith(opening):
        says = features[0].meaning.removeprefix(opening)
        yield names[0].replace("_Mean_", "_{S}_"), says[0].upper() + says[1:]
    else:
        yield from zip(names, (feature.meaning for feature in features), strict=True)


def _remarks(family: Family) -> list[str]:
    text = "Absent." if family.in_r is None else family.in_r
    return [f"{sentence.removesuffix('.')}." for sentence in text.split(". ") if sentence]
