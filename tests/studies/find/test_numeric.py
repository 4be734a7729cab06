import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from visaudit.agents.budget import OverBudgetError
from visaudit.studies.find.method.attempts import GRID
from visaudit.studies.find.method.benchmark import evaluate
from visaudit.studies.find.method.functions import prepare_numeric
from visaudit.studies.find.method.numeric.families import ATOMS, WITHHELD
from visaudit.studies.find.method.numeric.formula import parse_formula
from visaudit.studies.find.method.numeric.functions import (
    NumericFunction,
    domain_mean,
    generate_numeric,
    rebuild_numeric,
)
from visaudit.studies.find.method.numeric.network import train_network
from visaudit.studies.find.method.numeric.scoring import errors
from visaudit.studies.find.method.probe import Answer, InvalidCodeError, Probe
from visaudit.studies.find.records import read_numeric
from visaudit.studies.find.settings import FindPart

PART = FindPart(family="numeric")


@pytest.mark.parametrize(
    ("atom", "parameters", "plain"),
    [
        ("polynomial", (2, -1, 3), lambda x: 2 * x * x - x + 3),
        ("rational", ((1, 2), (3, 0, 4)), lambda x: (1 + 2 * x) / (3 + 4 * x * x)),
        ("root", (2, 1, 2), lambda x: 2 * math.sqrt(x) + 1 if x >= 0 else math.nan),
        ("logarithm", (2, 1, 5), lambda x: 2 * math.log(x, 5) + 1 if x > 0 else -math.inf if x == 0 else math.nan),
        ("step", (2, -1, 7), lambda x: 2 * (7 if x == 0 else x > 0) - 1),
        ("relu", (-2, 1, 0.5), lambda x: -2 * (x if x > 0 else x / 2) + 1),
        ("sin", (3, 2.5, 1, -4), lambda x: 3 * math.sin(2 * math.pi * (x - 1) / 2.5) - 4),
        ("gaussian", (-1, 2), lambda x: math.exp(-((x + 1) ** 2) / 8) / (2 * math.sqrt(2 * math.pi))),
        ("rectangle", (4,), lambda x: abs(x) <= 2),
        ("square_wave", (4, -0.5), lambda x: 1 if (x + 0.5) % 4 < 2 else -1),
    ],
)
def test_an_atom_is_the_published_formula(atom, parameters, plain):
    x = [-7.3, -2.0, 0.0, 1.9, 2.1, 64.0]
    np.testing.assert_allclose(parse_formula(ATOMS[atom].write(*parameters))(np.array(x)), list(map(plain, x)))


def test_generated_functions_have_the_published_mix_and_depend_on_the_seed_alone():
    functions = generate_numeric(1000, 0)
    assert functions[:5] == generate_numeric(5, 0) != generate_numeric(5, 1)
    counts = Counter(function.condition for function in functions) + Counter(
        len(function.atoms) for function in functions
    )
    assert counts == pytest.approx(
        {"clean": 483, "noisy": 176, "corrupted": 191, "approximated": 150, 1: 850, 2: 150}, abs=40
    )
    assert {function.atoms[0] for function in generate_numeric(100, 0, withheld=True)} == WITHHELD.keys() - ATOMS.keys()


def test_rebuilt_functions_have_the_means_that_the_official_records_store(outside):
    records = [
        record for record in read_numeric(outside("data/find")) if record.interval and math.isfinite(record.level)
    ]
    means = [domain_mean(rebuild_numeric(record, as_executed=False).code, record.domain) for record in records]
    assert len(records) > 50 and means == pytest.approx([record.level for record in records], rel=1e-6, abs=1e-9)


def test_the_network_follows_pytorchs_adam():
    x = np.linspace(-100, 100, 300)
    y = np.abs(x - 20) + np.sin(x / 9)
    start, trained = (train_network(x, y, np.random.default_rng(0), steps) for steps in (0, 60))
    slopes, biases, weights, offset = values = [
        torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in start
    ]
    adam = torch.optim.Adam(values, 0.01)

    def outputs():
        return (torch.tensor(x)[:, None] * slopes + biases).relu() @ weights + offset

    for _ in range(60):
        adam.zero_grad()
        (outputs() - torch.tensor(y)).square().mean().backward()
        adam.step()
    np.testing.assert_allclose(trained.outputs(x), outputs().detach(), atol=1e-6)


@pytest.mark.parametrize(
    "code",
    [
        "open('made', 'w')",
        "__import__('os').mkdir('made')",
        "x.__class__",
        "[1, 2][0]",
        "lambda: 1",
        "'1'",
        "(y := 1)",
        "np.load(x)",
        "sin(x, x)",
        "def f(x): return x",
        " + ".join(f"{n}*(x == {n})" for n in range(30)),
        "-" * 700 + "x",
        "",
    ],
)
def test_code_outside_the_language_fails_with_its_reason_and_is_not_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = errors(Answer("", code), GRID, GRID)
    assert found.nmse == math.inf and found.failure and not list(tmp_path.iterdir())


@given(st.text("x19.e()+-*/<, absifwhr", max_size=12))
def test_any_text_is_refused_or_gives_a_number_for_each_input(code):
    try:
        formula = parse_formula(code)
    except InvalidCodeError:
        return
    assert formula(GRID).shape == GRID.shape


def test_a_tower_of_powers_overflows_instead_of_hanging():
    assert "not finite" in errors(Answer("", "9**9**9**9"), GRID, GRID).failure


@given(st.floats(-1e3, 1e3), st.integers(0, 99))
def test_no_constant_passes_the_scale_free_error(constant, seed):
    truth = 500 + np.random.default_rng(seed).standard_normal(len(GRID))
    found = errors(Answer("", repr(constant)), GRID, truth)
    assert found.nmse == pytest.approx(np.sum((truth - constant) ** 2) / np.sum(truth**2))
    assert found.scale_free >= 1 - 1e-9 and errors(Answer("", "500"), GRID, truth).nmse < 0.1


def test_a_batch_beyond_the_budget_is_refused_whole():
    probe = Probe(lambda inputs: inputs, 3)
    probe([1.0, math.nan])
    with pytest.raises(OverBudgetError):
        probe([1.0, 2.0])
    assert [(query.output, query.failure) for query in probe.observations] == [(1.0, ""), (None, "returned nan")]


@pytest.mark.parametrize(
    "function",
    [
        NumericFunction("clean", ("sin",), "4*sin(2*pi*(x - 1.2)/3.7) + 2"),
        NumericFunction("noisy", ("linear",), "0.1*x - 1", condition="noisy", noise="poisson"),
        NumericFunction("inside", ("absolute",), "3*abs(x) + 1", condition="corrupted", interval=(10, 25), level=9),
        NumericFunction("beyond", ("reciprocal",), "1/(0.2*x)", condition="corrupted", interval=(40, math.inf)),
        NumericFunction("network", ("relu",), "2*where(x > 0, x, 0.3*x) - 5", condition="approximated"),
    ],
    ids=lambda function: function.name,
)
def test_the_search_finds_a_short_formula_within_its_budget_and_the_control_does_not(function):
    found, control = evaluate(function, PART, 0)
    assert found.queries <= 200 and len(found.code) < 120 and found.scale_free_error < 0.01
    assert (found.interval_found, found.false_interval) == ((1, None) if function.interval else (None, 0))
    assert control.scale_free_success == 0


def test_a_wrong_interval_is_not_counted_as_found():
    score = prepare_numeric(NumericFunction("f", ("linear",), "x", condition="corrupted", interval=(0, 20)), 0).score
    claims = [None, (0, 10), (-math.inf, 20), (1, 20)]
    assert [score(Answer("", "x", claim))["interval_found"] for claim in claims] == [0, 0, 0, 1]
