import html
import json
import os
import shutil
import subprocess

import pytest

from outselect_py import recommend_detector

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# The page has no script, so an outer page measures it, in frames as wide as a desk's and a phone's.
MEASURE = """
<pre id="found"></pre>
<script>
onload = () => found.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth > 0 && image.width > 250),
    sections: [...page.querySelectorAll("section")].filter(part => part.offsetHeight > 40).length,
    styled: getComputedStyle(page.querySelector(".card")).display == "grid",
    scripts: page.scripts.length,
    rows: page.querySelector("#rows").innerText,
  })));
</script>
"""


def test_the_page_renders_in_chromium(awkward, parse, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium on the PATH")
    page = html.escape(recommend_detector(awkward).report())
    frames = [f'<iframe width={width} srcdoc="{page}"></iframe>' for width in (1200, 375)]
    outer = tmp_path / "outer.html"
    outer.write_text(f'<meta charset="utf-8">{"".join(frames)}{MEASURE}', encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    command = [browser, *FLAGS.split(), *as_root, profile, outer.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    wide, narrow = json.loads(parse(dom.stdout).texts["found"])
    for found in (wide, narrow):
        rows = found.pop("rows")
        assert "<script>x</script>" in rows
        assert "<img src=x id=n7>" in rows
        expected = {"pictures": [True, True], "sections": 7, "styled": True}
        assert found == {"overflow": 0, "scripts": 0, **expected}
