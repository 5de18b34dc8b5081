import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from mousesim.stats.logistic import fit_logistic


def test_the_weights_are_scikit_learns_and_stay_finite_where_choices_separate():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 3))
    for outcomes in (rng.random(500) < special.expit(inputs @ [2, -1, 0]), inputs[:, 0] > 0):
        weights, _ = fit_logistic(inputs, outcomes, 0.1)
        theirs = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
        np.testing.assert_allclose(weights, theirs.fit(inputs, outcomes).coef_[0], atol=1e-6)


def test_a_lone_intercept_has_the_log_odds_and_a_binomials_information():
    weights, information = fit_logistic(np.ones((100, 1)), np.arange(100) < 20, 0.0)
    np.testing.assert_allclose([weights[0], information[0, 0]], [np.log(0.25), 100 * 0.2 * 0.8])
