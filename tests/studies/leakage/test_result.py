import hashlib
from dataclasses import replace

import numpy as np
import pytest
from samples import leakage_arrays
from scipy import stats

import visaudit
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.arrays import given_arrays
from visaudit.studies.leakage.result import LeakageResult, Table, TrajectoryResult, VariantRun, VariantsResult
from visaudit.studies.leakage.run import run, run_trajectory
from visaudit.studies.leakage.settings import LeakageSettings

ARRAYS = leakage_arrays(0, rows=400, leak=3.0) | {"head_weight": np.eye(8, 4)}


@pytest.fixture(scope="module")
def result():
    return run(given_arrays(ARRAYS), LeakageSettings(), seed=0)


def test_each_kind_of_result_loads_as_it_was_saved(result, tmp_path):
    with_table = replace(result, probes=Table("probes", [{"stage": 1, "auc": 0.5}], {"concepts": 4}))
    epochs = Embedded(ARRAYS, {"epochs": [(2, "a"), (4, "b")], "source": "made up", "same_data": None})
    trajectory = run_trajectory(epochs, LeakageSettings(), seed=0)
    variants = VariantsResult({"a": "made up"}, "timm:resnet18", True, 1, (VariantRun("a", "joint", result.measures),))
    for saved in (with_table, trajectory, variants):
        saved.save(tmp_path)
        loaded = type(saved).load(tmp_path)
        assert (loaded, loaded.files(), loaded.summary()) == (saved, saved.files(), saved.summary())
    assert (
        TrajectoryResult.load(tmp_path).checkpoints[0].static.score
        == LeakageResult.load(tmp_path).measures.static.score
    )


def test_the_leak_is_a_finding_only_while_its_corrected_p_value_holds(result):
    def with_test(**changes):
        test = replace(result.measures.soft_scores_test, **changes)
        return replace(result, measures=replace(result.measures, soft_scores_test=test))

    leak = result.finding()
    assert (leak.study, leak.evidence, leak.control.found_in_shuffled) == ("leakage", "held-out likelihood", 0)
    assert leak.effect == pytest.approx(leak.mean_with - leak.mean_without) and 0.1 < leak.effect < 1
    weak = with_test(p_value=0.02, leak=False)
    assert weak.finding() is None and weak.finding(0.05, tests=3) is None
    assert weak.finding(0.05, tests=2).p_value == 0.04
    assert with_test(leak=None).finding() is None


def test_the_findings_effect_interval_and_p_value_are_of_one_quantity(result):
    leak = result.finding()
    low, drop, high = np.log1p(np.array([leak.interval[0], leak.effect, leak.interval[1]]) / leak.mean_without)
    student = stats.t(leak.photos_with - 1)
    standard_error = (high - low) / 2 / student.ppf(0.975)
    assert (low + high) / 2 == pytest.approx(drop)
    assert student.isf(leak.p_value) == pytest.approx(drop / standard_error)

    tests = {name: getattr(result.measures, name) for name in ("soft_scores_test", "soft_scores_control")}
    as_released = {name: replace(test, log_loss_drop_interval=None) for name, test in tests.items()}
    recovered = replace(result, measures=replace(result.measures, **as_released)).finding()
    assert recovered.interval == pytest.approx(leak.interval)
    assert recovered.control.shuffled_interval == pytest.approx(leak.control.shuffled_interval, abs=1e-6)


def test_given_arrays_are_named_by_the_hash_of_their_archive(result, tmp_path):
    np.savez(tmp_path / "arrays.npz", **ARRAYS)
    sha256 = hashlib.sha256((tmp_path / "arrays.npz").read_bytes()).hexdigest()
    assert result.record()["subject"] == {"file": "arrays.npz", "sha256": sha256}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": None}, "lacks 'train'"),
        ({"labels": [None, "a"] * 200}, "cannot read 'labels'"),
        ({"features": [[1, 2], [3]]}, "'features' is not a rectangular array"),
        ({"concept_scores": ARRAYS["concept_scores"] + 1}, "Apply a sigmoid"),
    ],
)
def test_the_function_refuses_bad_arrays_by_name(change, message):
    with pytest.raises(visaudit.InputError, match=message):
        visaudit.audit_leakage(**ARRAYS | change)
