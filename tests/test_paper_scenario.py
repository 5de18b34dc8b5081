import mousesim as ms


def test_the_papers_mice_learn_the_task():
    test = ms.Cohort("paper", seed=101, engine="compiled").run().trials.query("phase == 'test'")
    by_mouse = test.groupby([test.contrast.abs(), "mouse"])
    accuracy, time = by_mouse.correct.mean(), by_mouse.response_time.mean()
    assert len(accuracy[1.0]) == 40 and (accuracy[1.0] > 0.9).mean() >= 0.95
    assert accuracy.groupby("contrast").mean().is_monotonic_increasing
    assert time.groupby("contrast").mean().is_monotonic_decreasing
