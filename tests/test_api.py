import doctest
import inspect
import re
import runpy

import pytest
import torch
from support import EXAMPLES, ROOT, configs, records

import bench

PAGE = (ROOT / "docs" / "api.md").read_text()
ONLY_IN_A_SWEEP = {"Uniform", "Balanced", "MIR", "Online", "GDumb", "Joint", "Decoder", "DERPlusPlus"}
ONLY_IN_A_SWEEP |= {"GSS", "Herding", "OracleDCBRS", "NoMemory", "Sklearn", "River", "Logged"}
DOWNLOAD_A_MODEL = {"TextEncoder", "ImageEncoder", "Backbone"}
CALLED = [
    pytest.param(name, marks=[pytest.mark.hub] if name in DOWNLOAD_A_MODEL else [])
    for name in sorted({*bench.__all__} - ONLY_IN_A_SWEEP)
]


def names_in(text):
    return [name for cell in re.findall(r"^\| (`.*?) \|", text, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)]


def test_the_public_names_load_and_are_the_documented_ones():
    assert sorted(names_in(PAGE)) == sorted(getattr(bench, name).__name__.rpartition(".")[2] for name in bench.__all__)


@pytest.mark.parametrize("name", bench.__all__)
def test_every_public_name_has_a_docstring_of_its_own(name):
    value = getattr(bench, name)
    assert (vars(value).get("__doc__") if inspect.isclass(value) else value.__doc__ or "").strip()


@pytest.mark.parametrize("name", CALLED)
def test_every_name_that_a_program_calls_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = getattr(bench, name)
    scope = {**vars(inspect.getmodule(value)), "bench": bench, "torch": torch}
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(value.__doc__, scope, name, None, 0))
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("name", sorted(ONLY_IN_A_SWEEP))
def test_every_other_name_has_a_command_that_uses_it_and_runs(name):
    (line,) = re.findall(r"\$ python -m bench\.run (.*)", getattr(bench, name).__doc__)
    (config,) = configs(line)
    assert f"'bench.{name}'" in repr(config)
    (record,) = records([config])
    assert record.arrays["confusion"].sum() > 0


@pytest.mark.parametrize(
    ("example", "page"),
    [
        ("own/nearest.py", "own-method.md"),
        ("own/nearest_mean.py", "own-learner.md"),
        ("own/anchored.py", "own-learner.md"),
        ("own/two_rounds.py", "own-method.md"),
        ("search.py", "tracking.md"),
        ("deploy.py", "deploy.md"),
    ],
)
def test_the_docs_show_the_examples_as_they_are(example, page):
    assert (EXAMPLES / example).read_text() in (ROOT / "docs" / page).read_text()


def test_the_example_policy_keeps_the_contract():
    assert bench.check_policy(runpy.run_path(str(EXAMPLES / "own" / "nearest.py"))["ReplaceNearest"]) is None


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), ROOT / "outputs" / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_only_entry_points_lie_at_the_top_of_the_package():
    assert {file.stem for file in ROOT.glob("bench/*.py")} == {"__init__", "run", "tune", "gate", "monitor"}


def test_the_engine_names_no_method():
    source = "".join(file.read_text() for file in ROOT.glob("bench/engine/*.py"))
    assert not re.findall(r"\b(?:GradientLearner|Network|Grove|Prototypes|MLP)\b", source)
