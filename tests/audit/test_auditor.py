"""The forms of the input, a round at a time, and copies."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamcp.audit import Auditor, audit
from streamcp.audit.auditor import ROUNDS_A_CALL
from streamcp.files import dumps, loads

RANDOM = np.random.default_rng(0)
FORECASTS, X = RANDOM.random(120), RANDOM.normal(size=(120, 2))
LABELS = 1.0 * (X[:, 0] > 0)
LABELS[[5, 70]] = FORECASTS[9] = X[11, 1] = np.nan
ROWS = [
    {"a": a, "b": b, "town": "xyz"[i % 3]} | ({"late": a * b} if i > 80 else {})
    for i, (a, b) in enumerate(X.tolist())
]


@pytest.mark.parametrize("options", [{}, {"lag": 3}, {"quantile": 0.7, "lag": 1}])
def test_a_round_at_a_time_gives_the_numbers_of_a_batch(options):
    whole, auditor = audit(FORECASTS, LABELS, features=ROWS, **options), Auditor(**options)
    for i, row in enumerate(ROWS):
        auditor.update(FORECASTS[i], LABELS[i], dict(reversed(row.items())))
        assert (auditor.log_capital, auditor.p_value) == (whole.log_capital[i], whole.p_value[i])
    assert auditor.verdict().findings == whole.findings
    assert (whole.n_labelled, auditor.n_rounds) == (117, 120)


@pytest.mark.parametrize("options", [{}, {"lag": 3}, {"quantile": 0.7, "lag": 1}])
@pytest.mark.parametrize("has_features", [False, True])
def test_a_batch_that_is_played_in_blocks_gives_the_numbers_of_short_ones(options, has_features):
    n_copies = ROUNDS_A_CALL // len(ROWS) + 2
    rows, auditor = ROWS if has_features else None, Auditor(**options)
    forecasts, labels = np.tile([FORECASTS, LABELS], n_copies)
    whole = audit(forecasts, labels, features=rows and rows * n_copies, **options)
    parts = [auditor.update_many(FORECASTS, LABELS, rows) for _ in range(n_copies)]
    assert (
        np.concatenate([part.log_capital for part in parts]).tolist() == whole.log_capital.tolist()
    )
    assert np.concatenate([part.p_value for part in parts]).tolist() == whole.p_value.tolist()
    assert parts[-1].findings == whole.findings


def mapped(auditor, path):
    joblib.dump(auditor, path)
    return joblib.load(path, mmap_mode="r")


COPIES = {
    "saved": lambda auditor, _: loads(dumps(auditor)),
    "pickled": lambda auditor, _: pickle.loads(pickle.dumps(auditor)),
    "shallow": lambda auditor, _: copy.copy(auditor),
    "read-only": mapped,
}


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_goes_on_to_the_last_bit_and_leaves_the_original(how, tmp_path):
    whole, auditor = audit(FORECASTS, LABELS, features=ROWS, lag=2), Auditor(lag=2)
    auditor.update_many(FORECASTS[:50], LABELS[:50], ROWS[:50])
    twin = COPIES[how](auditor, tmp_path / "copy")
    rest = twin.update_many(FORECASTS[50:], LABELS[50:], ROWS[50:])
    assert rest.log_capital.tolist() == whole.log_capital[50:].tolist()
    assert rest.p_value.tolist() == whole.p_value[50:].tolist()
    assert (rest.diagnosis, auditor.n_rounds) == (whole.diagnosis, 50)


def test_memory_is_flat_even_with_a_column_of_ids():
    auditor, sizes = Auditor(lag=5), []
    for start, n in [(10_000, 500), (20_000, 5000)]:
        features = {"x": RANDOM.random(n), "id": [f"r{start + i}" for i in range(n)]}
        auditor.update_many(RANDOM.random(n), RANDOM.random(n), features)
        sizes.append(len(pickle.dumps(auditor)))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


FRAME = pd.DataFrame(X, columns=["x0", "x1"], index=range(500, 380, -1))


@pytest.mark.parametrize(
    "features",
    [FRAME, pl.from_dict(FRAME.to_dict("list")), FRAME.to_dict("list"), FRAME.to_dict("records")],
    ids=["pandas", "polars", "columns", "rows"],
)
@pytest.mark.parametrize(
    "column",
    [
        pd.DataFrame,
        lambda values: pd.Series(values, dtype="Float64"),
        lambda values: pl.Series(values, nan_to_null=True),
        lambda values: [None if np.isnan(value) else Decimal(value) for value in values],
        lambda values: np.ma.array(np.nan_to_num(values, nan=9), mask=np.isnan(values)),
    ],
    ids=["frame", "nullable", "polars", "decimals", "masked"],
)
def test_every_form_gives_what_arrays_give(column, features):
    verdict = audit(column(FORECASTS), column(LABELS), features=features)
    assert verdict.capital.tolist() == audit(FORECASTS, LABELS, features=X).capital.tolist()


def test_one_feature_may_be_a_series_or_a_vector():
    assert audit([0.5] * 120, LABELS, features=FRAME.x0.rename("a")).findings[0].features == ("a",)
    assert audit([0.5] * 120, LABELS, features=X[:, 0]).findings[0].features == ("x0",)


def test_a_narrow_float_is_the_decimal_that_it_shows():
    narrow = np.full(30, 0.3, np.float32)
    assert audit([0.3] * 30, narrow, (0, 0.3), quantile=0.5).p_value[-1] == 1


def test_a_round_with_a_gap_moves_no_capital():
    capital = audit(FORECASTS, LABELS, features=ROWS).capital
    assert (np.flatnonzero(np.diff(capital) == 0) + 1).tolist() == [5, 9, 70]


@pytest.mark.parametrize("rounds", [[], [np.nan], [1]])
def test_too_few_rounds_show_nothing(rounds):
    verdict = audit(rounds, rounds, features=[{}] * len(rounds))
    assert verdict.to_frame().to_numpy().tolist() == [[1, 1]] * len(rounds)
    assert not verdict.findings
    assert repr(verdict).startswith("<Verdict: No " + ("evidence" if rounds == [1] else "round"))


def test_too_many_features_are_cut_with_a_warning():
    with pytest.warns(UserWarning, match="first 200 features"):
        verdict = audit([0.5] * 3, [1] * 3, features=np.ones((3, 300)))
    assert sum(each.sceptic == "feature" for each in verdict.standings) == 200


@pytest.mark.parametrize(
    ("forecasts", "labels", "features", "named"),
    [
        ([0.5, 30], [1, 0], None, "row 1: the forecast 30 is outside the bounds 0 to 1"),
        ([0.5, 0.5], [1, np.inf], None, "row 1: the label must be a finite number"),
        ([0.5, 0.5], [1, "yes"], None, "row 1: the label must be a finite number, not 'yes'"),
        ([0.5, 0.5], [1], None, "2 forecasts, 1 labels"),
        (np.ones((2, 2)), [1, 0], None, "forecasts must be one column"),
        ([0.5, 0.5], [1, 0], [{"a": 1}, {"a": np.inf}], "row 1: the feature 'a' must be finite"),
        ([0.5, 0.5], [1, 0], [{"a": 1}], "features for 1"),
        ([0.5, 0.5], [1, 0], {"a": 1}, "a column of values"),
        ([0.5, 0.5], [1, 0], "hour", "features are a frame"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(forecasts, labels, features, named):
    auditor = Auditor()
    before = dumps(auditor)
    with pytest.raises((ValueError, TypeError), match=named):
        auditor.update_many(forecasts, labels, features)
    assert dumps(auditor) == before


@pytest.mark.parametrize("round", [(2, 1, {"a": 1}), (0.5, [1], {"a": 1}), (0.5, 1, {"a": [1]})])
def test_so_does_a_bad_round(round):
    auditor = Auditor()
    with pytest.raises(ValueError, match=r"forecast 2|label must|feature 'a'"):
        auditor.update(*round)
    assert dumps(auditor) == dumps(Auditor())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bounds": (0, np.inf)}, "needs finite bounds.*audit a quantile"),
        ({"bounds": 1}, "a pair"),
        ({"quantile": 90}, "between 0 and 1"),
        ({"lag": 2.7}, "whole number"),
        ({"lag": -1}, "whole number"),
        ({"confidence_level": 95}, "between 0 and 1"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises(ValueError, match=named):
        Auditor(**options)


def test_an_argument_cannot_be_changed():
    with pytest.raises(AttributeError, match="lag"):
        Auditor().lag = 3


def test_threads_lose_no_round_while_features_appear():
    auditor = Auditor()

    def work(name):
        for i in range(40):
            auditor.update(0.5, i % 2, {f"{name}{i // 10}": i})
        return loads(dumps(auditor)).n_rounds

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, "abcd")) == auditor.verdict().n_labelled == 160
