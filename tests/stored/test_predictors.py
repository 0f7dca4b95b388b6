"""Predictors that commit 47de577 saved load, answer as they did, and go on learning."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version

import bench

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "answers.json").read_text())
ROWS = {file.stem: json.loads(file.read_text()) for file in (HERE / "rows").glob("*.json")}
LEARNERS = "agem ewc grove latest lwf network oob prototypes randumb rebalanced refit river scr sklearn slda uob"
# Learners share their ways of reading rows, so one predictor of each way gets the other spellings too.
READERS = [
    "prequential-network",
    "prequential-grove",
    "own_data-network",
    "own_data-network-parquet",
    "new-grove",
    "new-prototypes",
]
PROBES = [(name, probe) for name in EXPECTED for probe in (EXPECTED[name]["answers"] if name in READERS else ["plain"])]
SCORED = [(name, probe) for name, probe in PROBES if probe in EXPECTED[name]["probabilities"]]
UNMOVED = {"prequential-latest", "new-latest"}  # the last label is the same
TOLERANCE = 1e-4
NEARLY_ALL = 0.9


def load(name, folder=HERE / "predictors"):
    if name == "new-refit-logistic.pickled" and Version(sklearn.__version__) < Version("1.9"):
        pytest.skip("scikit-learn cannot use the pickle of a later version")
    return bench.Predictor.load(folder / f"{name}.skew", trusted=name.endswith(".pickled"))


def rows(name, probe="plain"):
    cells = ROWS[EXPECTED[name]["rows"]][probe]
    if isinstance(cells[0], dict):
        return pd.DataFrame(cells)
    return cells if isinstance(cells[0], str) else np.array(cells)


def with_types(labels):
    """Since 1 == True, and a user's code may tell them apart."""
    return [(type(label), label) for label in np.asarray(labels).tolist()]


def learn_further(predictor, name):
    return predictor.learn(rows(name, "further"), EXPECTED[name]["further_labels"])


def answers(predictor, name):
    """Probabilities, where the learner has any."""
    answer = predictor.predict_proba if EXPECTED[name]["probabilities"] else predictor.predict
    return pd.DataFrame(answer(rows(name)))


@pytest.fixture(scope="module")
def loaded():
    """Each predictor is loaded once, for the tests that leave it as it is."""
    predictors = {}
    return lambda name: predictors[name] if name in predictors else predictors.setdefault(name, load(name))


@pytest.fixture(scope="module", params=EXPECTED)
def continued(request):
    return request.param, learn_further(load(request.param), request.param)


@pytest.mark.parametrize("learner", LEARNERS.split())
def test_each_learner_of_the_release_has_a_predictor_from_a_run(learner):
    assert learner in {name.removesuffix(".pickled").split("-")[1] for name in EXPECTED if not name.startswith("new-")}


def test_each_file_has_its_answers():
    assert {file.stem for file in (HERE / "predictors").glob("*.skew")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_its_classes_keep_their_names_types_and_order(loaded, name):
    assert with_types(loaded(name).classes_) == with_types(EXPECTED[name]["classes"])


@pytest.mark.parametrize(("name", "probe"), PROBES)
def test_the_same_rows_get_the_same_classes(loaded, name, probe):
    assert with_types(loaded(name).predict(rows(name, probe))) == with_types(EXPECTED[name]["answers"][probe])


@pytest.mark.parametrize(("name", "probe"), SCORED)
def test_the_same_rows_get_the_same_probabilities(loaded, name, probe):
    probabilities = loaded(name).predict_proba(rows(name, probe))
    np.testing.assert_allclose(probabilities, EXPECTED[name]["probabilities"][probe], atol=TOLERANCE)


def test_further_labels_in_another_spelling_add_no_class(continued):
    name, predictor = continued
    assert with_types(predictor.classes_) == with_types(EXPECTED[name]["classes_after"])


def test_after_further_rows_it_gives_nearly_the_classes_that_the_release_gave(continued):
    name, predictor = continued
    assert np.mean(predictor.predict(rows(name)) == np.array(EXPECTED[name]["answers_after"])) >= NEARLY_ALL


def test_further_rows_change_its_answers_where_they_did_in_the_release(continued, loaded):
    name, predictor = continued
    assert answers(predictor, name).equals(answers(loaded(name), name)) == (name in UNMOVED)


@pytest.mark.parametrize("name", EXPECTED)
def test_saved_again_it_answers_alike(loaded, name, tmp_path):
    loaded(name).save(tmp_path / f"{name}.skew")
    pd.testing.assert_frame_equal(answers(load(name, tmp_path), name), answers(loaded(name), name))


@pytest.mark.parametrize("name", ["prequential-network", "new-grove"])
def test_saved_again_it_learns_alike(loaded, name, tmp_path):
    predictor = learn_further(load(name), name)
    loaded(name).save(tmp_path / f"{name}.skew")
    again = learn_further(load(name, tmp_path), name)
    pd.testing.assert_frame_equal(answers(again, name), answers(predictor, name), atol=TOLERANCE)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".pickled")])
def test_a_pickle_is_refused_unless_it_is_trusted(name):
    with pytest.raises(bench.InputError, match="trusted"):
        bench.Predictor.load(HERE / "predictors" / f"{name}.skew")
