from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest


class Page(HTMLParser):
    """A page's tags, and the text inside each element that has an id."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self._open = [], {}, []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag not in ("meta", "img"):
            self._open.append(dict(attrs).get("id"))

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, data):
        for name in filter(None, self._open):
            self.texts[name] = self.texts.get(name, "") + data

    def words(self, name):
        return " ".join(self.texts[name].split())


@pytest.fixture(scope="session")
def parse():
    return Page


@pytest.fixture
def awkward():
    """Markup and quotes in names and cells. Row 7 is far out in the first column."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.normal(size=(120, 3)), columns=["<script>x</script>", "$\\a$", "{{7}}"]
    )
    frame.iloc[7, 0] = 1234.5
    frame.iloc[3, 1] = np.nan
    frame["<b id='who'>"] = [f"<img src=x id=n{row}>" for row in range(120)]
    frame['it\'s "$(touch made)"'] = rng.normal(size=120)
    return frame
