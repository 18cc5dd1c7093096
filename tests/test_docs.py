"""The manual's examples work, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.support import records_of

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_example_method_runs_on_the_example_task(tmp_path):
    text, names = (ROOT / "docs/extending.md").read_text("utf-8"), {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if "class " in block:
            exec(block, names)
    (median,) = records_of(names["Ripples"], names["Median"], tmp_path)
    assert median.row.psnr == pytest.approx(median.scores["constant_psnr"], abs=0.3)
    fields = records_of(names["Ripples"], "fhash", tmp_path)
    assert [(record.row.init, record.row.psnr > 30) for record in fields] == [
        ("random", True),
        ("wider", True),
    ]
