import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bench
from bench.gate import main

NAMES = np.array(["cat", "dog", "fox"])
TRUTH = np.arange(600) % 3
OLD = 3 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(600, 3))
NEW = OLD - [0, 3, 0]
PLAIN = pd.DataFrame({"label": NAMES[TRUTH], "old": NAMES[OLD.argmax(1)], "new": NAMES[NEW.argmax(1)]})


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(flags, *tables):
        for name, table in zip("ab", tables, strict=False):
            (tmp_path / f"{name}.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        code = main([*(f"{name}.csv" for name in "ab"[: len(tables)]), *flags.split(), "--json", "out.json"])
        result = json.loads((tmp_path / "out.json").read_text())
        assert result["exit_code"] == code
        return result

    return run


def test_scores_and_two_files_give_the_result_of_plain_predictions(gate):
    def gated(flags, *tables):
        result = gate(f"{flags} --metric recall", *tables)
        return result["exit_code"], result["per_test"]

    expected = gated("", PLAIN)
    assert gate("--metric recall", PLAIN)["flagged"] == ["dog"]
    old, new = pd.DataFrame(softmax(OLD, 1), columns=NAMES), pd.DataFrame(NEW, columns=NAMES)
    wide = PLAIN[["label"]].join(old.add_prefix("old_")).join(new.add_prefix("New:")).assign(old_latency=50)
    assert gated("", wide) == expected
    first, second = PLAIN[["label", "old"]].rename(columns={"old": "prediction"}).reset_index(), new.reset_index()
    assert gated("--id index", first, second[::-1]) == expected
    assert gated("--id index", pd.concat([first[5:9], first]), pd.concat([second, second[:1]])) == expected
    PLAIN.assign(new=list(NEW)).to_parquet("lists.parquet")
    assert gated("lists.parquet --classes cat,dog,fox") == expected
    assert bench.audit_predictions(PLAIN["label"], old, NEW, classes=NAMES, metric="recall").flagged == ["dog"]
    logged = [scores.add_prefix("p_") for scores in (old, new.iloc[:, ::-1])]
    assert bench.audit_predictions(PLAIN["label"], *logged, classes=NAMES, metric="recall").flagged == ["dog"]
    for tables, reason in [
        ((first, second[1:]), "lacks 1 of the ids"),
        ((first, second.assign(label="cat")), "the label is 'dog', but 'cat'"),
        ((first, second.drop(columns="fox")), "none for 'fox'"),
    ]:
        with pytest.raises(bench.InputError, match=reason):
            gate("--id index", *tables)


def test_one_probability_of_a_binary_model(gate):
    assert gate("--metric recall", "label,old,new\n" + "1,0.9,0.4\n0,0.2,0.1\n" * 20)["flagged"] == ["1"]
    table = "label,old,new\n" + "bad,2.5,-0.4\nok,-1.5,-1\n" * 20
    assert gate("--classes ok,bad --metric recall", table)["flagged"] == ["bad"]


def test_a_rare_class_s_scores_that_turn_into_noise_below_the_cut_fail(gate):
    rng, label = np.random.default_rng(0), (np.arange(4000) % 50 == 0).astype(int)
    good, noise = 0.2 * label + rng.uniform(0, 0.1, 4000), rng.uniform(0, 0.1, 4000)
    alone = pd.DataFrame({"label": label, "old": good, "new": noise})
    beside = alone.rename(columns={"old": "old_score", "new": "new_score"}).assign(old=0, new=0)
    assert [gate("--threshold 2", table)["exit_code"] for table in (alone, beside)] == [1, 1]
    assert gate("--threshold 2", alone.assign(new=good / 2))["exit_code"] == 0


def test_a_confidence_beside_the_predictions_is_not_taken_for_a_score(gate):
    old, new = np.random.default_rng(0).uniform(0.5, 1, (2, 400))
    label = np.arange(400) % 2
    table = pd.DataFrame({"label": label, "old": label, "new": label, "old_score": old, "new_score": new})
    assert {test["metric"] for test in gate("", table)["per_test"]} == {"recall", "precision"}


def test_scores_that_follow_the_mix_are_ranked_beside_predictions_that_do_not(gate):
    rng = np.random.default_rng(0)
    label = (rng.random(500) < 0.2).astype(int)
    evidence = 2 * label - 1 + rng.normal(size=500)
    said, score = (evidence > 0) * 1, 1 / (1 + np.exp(2 - evidence - rng.normal(0, 1.3, 500)))
    table = pd.DataFrame({"label": label, "old": said, "new": said, "old_score": score, "new_score": score})
    assert "pr_auc" in {test["metric"] for test in gate("", table)["per_test"]}


def test_a_doubt_exits_with_3_and_says_what_would_settle_it(gate, capsys):
    shuffled = PLAIN.assign(old=np.random.default_rng(0).permutation(PLAIN["old"]), new=PLAIN["old"])
    assert gate("", shuffled)["exit_code"] == 3
    assert "in the order of the labels" in capsys.readouterr().out


def test_rows_of_one_user_are_one_unit(gate):
    table = "label,old,new,user\n" + "".join(f"{c},{c},{c},{c}{user}\n" for c in "ab" for user in range(20)) * 20
    table += "a,a,b,one\n" * 50
    assert [gate(f"--threshold 2 {flags}", table)["exit_code"] for flags in ("", "--group user")] == [1, 0]


def test_rows_that_repeat_an_id_count_once_with_their_latest_label(gate):
    table = "id,label,old,new\n" + "".join(f"{c}{row},{c},{c},{c}\n" for c in "ab" for row in range(20))
    table += "late,,a,b\n" + "late,a,a,b\n" * 30 + "late,,a,b\n,b,b,b\n,b,b,b\n"
    result = gate("", table)
    assert (result["exit_code"], result["overall"]["support"], result["overall"]["lost"]) == (0, 43, 1)
    assert gate("--group id --allow-pending", table)["overall"]["support"] == 72


def test_a_budget_needs_scores(gate):
    with pytest.raises(bench.InputError, match="both models' scores"):
        gate("--budget 0.05", "label,old,new\n1,1,1\n0,0,0\n")


def test_slices_and_strictness(gate):
    table = "label,old,new,lang\n" + "a,a,a,en\nb,b,b,en\n" * 100 + "a,b,a,\na,a,b,fr\n" * 30
    assert [gate(flags, table)["exit_code"] for flags in ("", "--strict", "--slice lang --strict")] == [0, 3, 1]
    assert gate("--strict --large-fall 15", table)["exit_code"] == 0


@pytest.mark.parametrize("gap", ["", "NULL"])
def test_pending_labels_and_abstentions_need_a_flag_and_are_counted(gate, gap):
    table = "label,old,new\n" + "1.0,1,1\n0.0,0,0\n" * 5 + f"{gap},1,0\n1.0,1,\n"
    for flags, reason in [("--allow-abstain", "line 12.*--allow-pending"), ("--allow-pending", "line 13.*-abstain")]:
        with pytest.raises(bench.InputError, match=reason):
            gate(flags, table)
    result = gate("--allow-pending --allow-abstain", table)
    assert (result["pending"], result["overall"]["support"], result["overall"]["lost"]) == (1, 11, 1)


@pytest.mark.parametrize(
    "pair", [("q", "Q"), ("NA", "EU"), ("4.1", "4.10"), ("7300000000000000001", "7300000000000000002")]
)
def test_real_classes_that_look_alike(gate, pair):
    result = gate("", "label,old,new\n" + "".join(f"{name},{name},{name}\n" for name in pair))
    assert {row["class"] for row in result["per_class"]} == set(pair)


def test_series_are_paired_by_index_and_shuffled_arrays_get_a_warning():
    labels, old, new = (PLAIN[column] for column in PLAIN)
    shuffled = old.sample(frac=1, random_state=0)
    expected = bench.audit_predictions(labels, old, new)
    assert bench.audit_predictions(labels, shuffled, new[::-1]).to_dict() == expected.to_dict() and not expected.notes
    assert "old model is no better than chance" in bench.audit_predictions(labels, shuffled.to_numpy(), new).doubts[0]
    assert bench.audit_predictions(labels.set_axis(labels.index * 2), old, new).to_dict() == expected.to_dict()
    with pytest.raises(bench.InputError, match="cannot be paired"):
        bench.audit_predictions(labels[1:-1], old[2:], new[1:-1])


def test_written_files_keep_text_as_text_and_spare_the_input(gate, tmp_path):
    table = "label,old,new,text\n" + "<b>|@x,<b>|@x,a,=1\na,a,a,fine\n" * 20
    gate("--markdown pr.md --broken broken.csv", table)
    page, broken = (tmp_path / "pr.md").read_text(), pd.read_csv("broken.csv")
    assert "FELL" in page and "<b>" not in page and "@x" not in page
    assert broken["line"].tolist() == list(range(2, 42, 2)) and set(broken["text"]) == {"'=1"}
    with pytest.raises(bench.InputError, match="overwrite"):
        gate("--broken a.csv", table)


def test_the_gate_repairs_without_torch(tmp_path):
    PLAIN.join(pd.DataFrame(NEW, columns=NAMES).add_prefix("new_")).to_csv(tmp_path / "p.csv", index=False)
    code = "import sys, bench.gate; print(bench.gate.main(sys.argv[1:]), 'torch' in sys.modules)"
    flags = [tmp_path / "p.csv", "--threshold", "2", "--repair", tmp_path / "offsets.json"]
    done = subprocess.run([sys.executable, "-c", code, *flags], capture_output=True, text=True)
    assert done.stdout.endswith("With offsets, no fall is shown.\n1 False\n"), done.stderr
    cat, dog, _ = json.loads((tmp_path / "offsets.json").read_text())["offsets"]
    assert dog - cat == pytest.approx(3, abs=0.6)


def test_a_repair_is_the_same_for_logits_in_any_unit_and_for_probabilities():
    fitted = bench.repair(TRUTH, NEW)
    assert fitted.helps and 100 * (fitted.predictions == TRUTH).mean() == pytest.approx(fitted.accuracy_after)
    assert fitted.apply(NEW) == pytest.approx(NEW + fitted.offsets)
    assert bench.repair(TRUTH, 100 * NEW).offsets == pytest.approx(100 * fitted.offsets, rel=0.01)
    other = bench.repair(NAMES[TRUTH], softmax(NEW, 1), NAMES)
    assert other.apply(softmax(NEW, 1)) == pytest.approx(softmax(fitted.apply(NEW), 1), abs=1e-3)
    assert "do not help" in repr(bench.repair(TRUTH, OLD))


def test_a_row_s_own_label_does_not_reach_its_prediction():
    scores = np.vstack([np.c_[OLD, np.full(600, -50.0)], [0, 0, 0, -0.03]])
    fitted = bench.repair(np.append(TRUTH, 3), scores)
    assert fitted.apply(scores)[-1].argmax() == 3 != fitted.predictions[-1]
