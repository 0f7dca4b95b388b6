import re
import runpy

from support import EXAMPLES, ROOT

import bench


def test_the_public_names_load_and_are_the_documented_ones():
    documented = re.findall(r"^\| `(\w+)", (ROOT / "docs" / "api.md").read_text(), flags=re.MULTILINE)
    assert (
        sorted(documented) == sorted(bench.__all__) == sorted(getattr(bench, name).__name__ for name in bench.__all__)
    )


def test_the_docs_show_the_examples_as_they_are():
    page = (ROOT / "docs" / "own-method.md").read_text()
    assert (EXAMPLES / "own" / "nearest.py").read_text() in page
    assert bench.check_policy(runpy.run_path(str(EXAMPLES / "own" / "nearest.py"))["ReplaceNearest"]) is None
