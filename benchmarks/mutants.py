"""Do the tests notice faults? Plant a seeded sample of one-token mutations, one at a time, in a copy of the source.

python benchmarks/mutants.py [--seed 0] [--count 225] [--parts metrics tables online auditing report]

cosmic-ray makes the mutants. A first pass over the tests records which of them run each line. Each mutant then meets
the tests of its line, until one fails. The survivors are printed: write a test for each, or
say why it changes nothing.
"""

import argparse
import ast
import importlib
import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import coverage
import pytest
from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from tqdm import tqdm

ROOT = Path(__file__).parents[1]
PARTS = ["metrics", "tables", "online", "auditing", "report"]
TESTS = [f"tests/{folder}" for folder in [*PARTS, "data", "stored"]] + ["tests/engine/test_time.py"]
# Faults that a person might write. cosmic-ray's others, such as << for +, mostly crash, and would flatter the tests.
ARITHMETIC = ["Add_Sub", "Sub_Add", "Mul_Div", "Div_Mul", "FloorDiv_Mul", "Pow_Mul", "BitAnd_BitOr", "BitOr_BitAnd"]
COMPARISONS = ["Eq_NotEq", "NotEq_Eq", "Lt_GtE", "LtE_Gt", "Gt_LtE", "GtE_Lt", "Is_IsNot", "IsNot_Is"]
OPERATORS = [
    *(f"ReplaceBinaryOperator_{pair}" for pair in ARITHMETIC),
    *(f"ReplaceComparisonOperator_{pair}" for pair in COMPARISONS),
    *(f"ReplaceUnaryOperator_Delete_{sign}" for sign in ("USub", "Invert", "Not")),
    *("ReplaceTrueWithFalse", "ReplaceFalseWithTrue", "ReplaceAndWithOr", "ReplaceOrWithAnd"),
    *("NumberReplacer", "ZeroIterationForLoop", "ReplaceBreakWithContinue", "ReplaceContinueWithBreak"),
]
LIBRARIES = ["torch", "pandas", "sklearn.ensemble", "scipy.stats", "numba", "matplotlib.figure"]  # imported once
RECORDS = re.compile("test_recorded|test_pages")
SLOWDOWN, SECONDS_TO_COMPILE = 5, 120  # a mutant that takes longer than its tests allow for has hung


class Mutant(NamedTuple):
    file: str
    line: int
    operator: str
    occurrence: int

    def applied(self, source: str) -> str:
        return mutate_code(source, plugins.get_operator(f"core/{self.operator}")(), self.occurrence)


def mutants_of(file: Path) -> Iterator[Mutant]:
    """One for each place. Type annotations are left alone, since they decide nothing."""
    source, places = file.read_text(), set()
    hints = [getattr(node, field, None) for node in ast.walk(ast.parse(source)) for field in ("annotation", "returns")]
    spans = [((hint.lineno, hint.col_offset), (hint.end_lineno, hint.end_col_offset)) for hint in hints if hint]
    nodes = list(ast_nodes(get_ast(source)))
    for name in OPERATORS:
        operator = plugins.get_operator(f"core/{name}")()
        for occurrence, (start, _) in enumerate(place for node in nodes for place in operator.mutation_positions(node)):
            if (name, start) not in places and not any(first <= start < last for first, last in spans):
                places.add((name, start))
                yield Mutant(str(file), start[0], name, occurrence)


def pytest_sessionstart() -> None:
    """Import every module now. Else its constants and compiled loops would meet only the test that first imports it."""
    for file in (file for part in PARTS for file in Path("bench", part).rglob("[!_]*.py")):
        importlib.import_module(".".join(file.with_suffix("").parts))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """As a plugin of the first pass, this module notes how long each test takes."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        with Path("seconds.jsonl").open("a") as file:
            print(json.dumps([report.nodeid, report.duration]), file=file)


def first_pass() -> None:
    options = ["--cov=bench", "--cov-context=test", "--cov-report=", "-p", "mutants", "-m", "not smoke and not hub"]
    search_path = os.pathsep.join([str(Path.cwd()), str(Path("benchmarks").absolute())])
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--numprocesses=auto", *options, *TESTS],
        env=os.environ | {"PYTHONPATH": search_path},
        check=True,
    )


def tests_of(mutant: Mutant, seconds: dict[str, float]) -> list[str]:
    """Those that run its line. A constant, or compiled code, gets those that run its file, or else its folder."""
    (data := coverage.CoverageData()).read()
    path = Path(mutant.file).absolute()
    by_line = data.contexts_by_lineno(str(path))
    nearby = (data.contexts_by_lineno(str(file)).values() for file in path.parent.glob("*.py"))
    for contexts in ([by_line.get(mutant.line, [])], by_line.values(), (own for file in nearby for own in file)):
        if tests := {context.rpartition("|")[0] for own in contexts for context in own} & seconds.keys():
            return in_order(tests, seconds, part=path.relative_to(Path.cwd()).parts[1])
    return sorted(seconds, key=seconds.get)


def in_order(tests: set[str], seconds: dict[str, float], part: str) -> list[str]:
    """The likeliest to fail come first: the records, and then the tests of the mutant's own part."""
    return sorted(tests, key=lambda test: (not RECORDS.search(test), f"tests/{part}/" not in test, seconds[test]))


class Only:
    """A pytest plugin that runs these tests, in this order."""

    def __init__(self, tests: list[str]) -> None:
        self.tests = tests

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[test] for test in self.tests if test in by_id]


def run_tests(tests: list[str]) -> None:
    os.setsid()
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    options = ["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "-p", "no:cov", "-p", "no:xdist"]
    for file in dict.fromkeys(test.partition("::")[0] for test in tests):  # one by one, since collecting is slow
        if code := pytest.main([*options, file], plugins=[Only(tests)]):
            os._exit(code)
    os._exit(0)


def passes(tests: list[str], seconds: dict[str, float]) -> bool:
    process = multiprocessing.get_context("fork").Process(target=run_tests, args=(tests,))
    process.start()
    process.join(SLOWDOWN * sum(map(seconds.get, tests)) + SECONDS_TO_COMPILE)
    if process.is_alive():
        os.killpg(process.pid, signal.SIGKILL)
        process.join()
    return process.exitcode == 0


def survivors(mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
    """Each with its changed line."""
    seconds: dict[str, float] = {}
    for test, duration in map(json.loads, Path("seconds.jsonl").read_text().splitlines()):
        seconds[test] = seconds.get(test, 0) + duration
    if not passes(sorted(seconds, key=seconds.get)[:20], seconds):
        sys.exit("The tests fail without any mutant.")
    for mutant in tqdm(mutants, mininterval=60):
        source, stamp = (file := Path(mutant.file)).read_text(), file.stat()
        file.write_text(mutated := mutant.applied(source))
        try:
            if passes(tests_of(mutant, seconds), seconds):
                yield mutant, mutated.splitlines()[mutant.line - 1].strip()
        finally:
            file.write_text(source)
            os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
            shutil.rmtree("numba")
            shutil.copytree("numba.clean", "numba")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=225, help="about a tenth change nothing")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--folder", type=Path, help="keeps the copy and its first pass; delete it after any change")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if is_new := not (folder := options.folder or Path(temporary) / "copy").exists():
            for part in ("bench", "benchmarks", "conf", "docs", "tests"):
                shutil.copytree(ROOT / part, folder / part)
            for file in ("pyproject.toml", "requirements-tables.txt"):
                shutil.copy(ROOT / file, folder)
        os.chdir(folder)
        os.environ.update(PYTHONPATH=str(Path.cwd()), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        os.environ["NUMBA_CACHE_DIR"] = str(Path("numba").absolute())
        if is_new:
            first_pass()
            shutil.copytree("numba", "numba.clean")
        sys.path.insert(0, str(Path.cwd()))
        # Python would take a mutant's bytecode for the source's, if both had one size and second.
        sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
        for library in LIBRARIES:
            importlib.import_module(library)
        files = sorted(file for part in options.parts for file in Path("bench", part).rglob("*.py"))
        for folder in {file.absolute().parent for file in files}:
            # Hashed now, so that a mutant has only its own file compiled again, and not all of its folder.
            importlib.import_module("bench.core.compiled")._digest_of_sources(folder)
        every = [mutant for file in files for mutant in mutants_of(file)]
        sample, survived = random.Random(options.seed).sample(every, options.count), 0
        for mutant, line in survivors(sample):
            survived += 1
            print(f"{mutant.file}:{mutant.line} ({mutant.operator}): {line}", flush=True)
    print(f"The tests catch {len(sample) - survived} of {len(sample)} mutants, drawn from {len(every):,}.")


if __name__ == "__main__":
    main()
