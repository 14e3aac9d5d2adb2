from streamcp.page.concerns import concerns_of_scores
from streamcp.page.contents import TrackRecord


def scores(n_labels=100, coverage=0.9, error=1.0, naive=2.0):
    return {"n_labels": n_labels, "coverage": coverage, "error": error, "naive": {"error": naive}}


def concerns(by_series, level=0.9, overall=None):
    record = TrackRecord("", overall or scores(), by_series, {})
    return [(one.kind, one.series) for one in concerns_of_scores(record, level)]


def test_young_series_that_together_have_often_missed_are_a_concern():
    young = {name: scores(n_labels=10, coverage=0.3) for name in "abc"}
    assert concerns(young, overall=scores(n_labels=30, coverage=0.3)) == [("Often missed", None)]


def test_only_series_with_enough_labels_and_clearly_bad_scores_are_named():
    by_series = {
        "fine": scores(),
        "young": scores(n_labels=5, coverage=0.2, error=9.0),
        "a little behind": scores(error=2.2),
        "without a naive forecast": scores(naive=None),
        "behind": scores(error=3.0),
        "far behind": scores(error=8.0),
        "missed": scores(coverage=0.6),
    }
    assert concerns(by_series) == [
        ("Often missed", "missed"),
        ("Behind naive", "far behind"),
        ("Behind naive", "behind"),
    ]
    assert concerns({"missed": scores(coverage=0.6)}, 0.5) == []
