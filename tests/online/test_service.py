"""docs/examples/service.py, on the loopback address, with no library but those of the recipe without torch."""

import functools
import json
import os
import re
import runpy
import socket
import subprocess
import sys
import time
import tomllib
import urllib.error
import urllib.request
from importlib.metadata import packages_distributions

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, ROOT

import bench

RECIPE = {line for line in (ROOT / "requirements-tables.txt").read_text().splitlines() if not line.startswith("#")}
PROJECT = set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
WITHOUT = """
import runpy, sys

class Lacking:
    def find_spec(name, *_):
        if name in {}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Lacking)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"card": RNG.choice(list("abcde"), 160), "amount": RNG.lognormal(size=160)})
LABELS = np.where(RNG.random(160) < np.where(ROWS["card"] == "a", 0.8, 0.1), "fraud", "ok")


@functools.cache
def left_out():
    """The modules of the project's other dependencies."""
    names = {re.split("[<>]", line)[0] for line in PROJECT - RECIPE}
    return [module for module, owners in packages_distributions().items() if names & set(map(str.lower, owners))]


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        command = [sys.executable, "-c", WITHOUT.format(left_out()), EXAMPLES / "service.py", folder, str(self.port)]
        self.process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)})

    def __enter__(self):
        while self.process.poll() is None:
            with socket.socket() as client:
                if not client.connect_ex(("127.0.0.1", self.port)):
                    return self
            time.sleep(0.05)
        raise AssertionError("The service did not start.")

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def post(self, path, **body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/{path}", json.dumps(body).encode(), headers)
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60))


def test_the_recipe_asks_for_what_the_project_does_but_not_for_torch():
    assert RECIPE < PROJECT
    assert {"torch", "torchvision", "hydra"} <= set(left_out())


def test_a_service_that_is_killed_goes_on_as_one_that_was_not(tmp_path):
    schema = bench.Schema.infer(ROWS.assign(label=LABELS))
    twin = bench.Predictor(bench.Grove(random_state=0), schema=schema).learn(ROWS[:60], LABELS[:60])
    twin.save(tmp_path / "predictor.skew")

    with Server(tmp_path) as server:
        for rows, labelled in ((range(60, 100), range(60, 80)), (range(100, 130), range(80, 110))):
            server.post("save")
            answers = server.post("rows", ids=list(rows), rows=ROWS.iloc[rows].to_dict("records"))
            assert answers == twin.observe(ROWS.iloc[rows], rows).to_dict("records")
            server.post("labels", ids=list(labelled), labels=LABELS[labelled].tolist())
            twin.feedback(labelled, LABELS[labelled])
        with pytest.raises(urllib.error.HTTPError, match="422"):
            server.post("rows", ids=[1], rows=[{"amount": "much"}])
    restarted = runpy.run_path(str(EXAMPLES / "service.py"))["Service"](tmp_path)
    pd.testing.assert_frame_equal(restarted.predictor.predict_proba(ROWS[130:]), twin.predict_proba(ROWS[130:]))
    counts = restarted.save()
    assert (counts["learned"], counts["pending"]) == (50, 20)
    log = pd.read_csv(tmp_path / "log.csv")
    assert log["label"].dropna().tolist() == LABELS[60:110].tolist()
    assert bench.monitor(log, since=log["time"][40]).verdict == "inconclusive"
