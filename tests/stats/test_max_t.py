from itertools import permutations

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from visaudit.stats.max_t import MaxT
from visaudit.stats.regression import leave_one_out


def max_t(predictors, response, covariates=None, strata=None):
    rows, count = predictors.shape
    covariates = np.zeros((rows, 0)) if covariates is None else covariates
    return MaxT(predictors, response, covariates, np.zeros(rows, int) if strata is None else strata, np.ones(count))


@pytest.mark.slow
def test_the_p_value_is_the_share_of_all_orders_whose_best_predictor_does_as_well():
    rng = np.random.default_rng(0)
    predictors = rng.standard_normal((7, 4))
    response = predictors[:, 0] + 0.2 * rng.standard_normal(7)
    standard = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0)
    best = np.abs(np.array(list(permutations(response))) @ standard).max(axis=1)
    exact = np.mean(best >= abs(response @ standard[:, 0]) - 1e-9)
    estimates = [max_t(predictors, response).p_value(0, 1e-4, rng) for _ in range(60)]
    assert np.mean(estimates) == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize("spread", [0.0, 5.0])
def test_the_level_holds_for_the_best_predictor_beside_a_real_covariate(spread):
    rng = np.random.default_rng(1)
    covariate = np.arange(40) % 2
    predictors = rng.standard_normal((40, 50)) + covariate[:, None]

    def rejected():
        response = 3 * covariate + (1 + spread * covariate) * rng.exponential(size=40)
        test = max_t(predictors, response, covariate[:, None], covariate)
        return test.p_value(int(np.abs(test.z).argmax()), 0.1, rng) <= 0.1

    assert 0.05 <= np.mean([rejected() for _ in range(400)]) <= 0.145


@pytest.mark.parametrize("rows", [12, 40])
def test_leave_one_out_equals_refitting_without_each_row(rows):
    rng = np.random.default_rng(0)
    inputs, outputs = rng.standard_normal((rows, 20)), rng.standard_normal(rows)
    inputs, outputs = inputs - inputs.mean(axis=0), outputs - outputs.mean()
    ridge = Ridge(2 * np.square(inputs).sum() / rows, fit_intercept=False)
    refitted = [
        ridge.fit(np.delete(inputs, row, axis=0), np.delete(outputs, row)).predict(inputs[[row]])[0]
        for row in range(rows)
    ]
    assert leave_one_out(inputs, outputs, 2, 20) == pytest.approx(refitted)
