"""What the job's commands get from a table, for each purpose."""

import datetime as dt
import math
from copy import deepcopy

import numpy as np
import pytest

from streamcp.data.cells import Category
from streamcp.files.sources.form import TableForm
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.options import TableOptions

SALES = (
    "day,store,item,price,promo,note,sales\n"
    "2030-05-01,North,7,2.5,tv,,3\n"
    "\n"
    "2030-05-02,north,7.0,,TV,,\n"
    "2030-05-02,South,8,1,,,5\n"
)
PLACED = KeyOptions(time=("day",), series=("store,item",))
FIRST, SECOND = dt.datetime(2030, 5, 1), dt.datetime(2030, 5, 2)


@pytest.fixture
def read(tmp_path):
    def read(content, purpose="rows", keys=None, form=None, claim=(), **options):
        (path := tmp_path / "table.csv").write_text(content, "utf-8")
        bounds = form and (0.0, math.inf)
        if form is None and not options.get("count"):
            options = {"target": "sales", "bounds": (0, math.inf)} | options
        arguments = path, TableOptions(**options), keys or KeyOptions(), form
        with open_reader(*arguments, bounds=bounds, purpose=purpose) as reader:
            reader.claim(*claim)
            return reader.read(), reader.form

    return read


def test_rows_with_a_time_and_several_columns_of_series(read):
    batch, form = read(SALES, keys=PLACED)
    table = batch.table
    assert (table.keys, table.codes.tolist()) == ([("North", 7), ("South", 8)], [0, 0, 1])
    assert table.ids.tolist() == [("North", 7, FIRST), ("North", 7, SECOND), ("South", 8, SECOND)]
    np.testing.assert_array_equal(table.labels, [3, np.nan, 5])
    assert table.features.names == ("price", "promo", "note")
    assert table.features.cells(1) == {Category("promo", "tv"): 1}
    assert table.name(1) == "line 4"
    assert table.positions is None
    assert batch.texts("item") == ["7", "7.0", "8"]
    assert batch.texts("absent") == [None] * 3
    assert (form.id_columns, form.target) == (("store", "item", "day"), "sales")
    assert read(SALES, "history", PLACED)[0].table.ids is None


def test_a_table_with_no_rows(read):
    batch, _ = read(SALES.partition("\n")[0], keys=PLACED, claim=["promo"])
    assert len(batch.table) == len(batch.table.ids) == len(batch.table.groups) == 0


def test_a_claimed_column_of_the_id_stays_a_feature(read):
    batch, _ = read(SALES, keys=KeyOptions(id=("store", "item")), claim=["item"])
    assert batch.table.groups.tolist() == [7, 7, 8]
    assert batch.table.ids.tolist() == [("North", 7), ("north", 7), ("South", 8)]
    assert "item" in batch.table.features.names
    assert "store" not in batch.table.features.names
    assert read(SALES, keys=PLACED, claim=["store"])[0].table.groups[1] == "North"
    with pytest.raises(ValueError, match="--forecast needs a feature, but 'day'"):
        read(SALES, keys=PLACED, claim=[None, ["day"]])


def test_a_row_without_an_id_has_its_dates_and_dropped_cells(read):
    batch, _ = read(SALES, drop=("price", "note"))
    assert [batch.marks(i) for i in (0, 1)] == [((FIRST,), (("price", 2.5),)), ((SECOND,), ())]


def test_labels_need_only_the_id_and_leave_the_form_alone(read):
    keys = KeyOptions(time=("day",), series=("store",), id=("item",))
    _, form = read(SALES, keys=keys)
    before = deepcopy(form.columns.to_fields())
    batch, _ = read("Item,Sales,other\n7,4,x\n", "labels", form=form)
    assert (batch.table.ids.tolist(), batch.table.keys) == ([7], [None])
    assert not batch.table.is_timed
    batch, after = read(
        "item,sales,day,store,promo\n7,4,2030-05-01,NORTH,web\n", "labels", form=form
    )
    assert batch.table.is_timed
    assert batch.table.keys == ["North"]
    assert batch.table.features.cells(0) == {Category("promo", "web"): 1}
    assert after.columns.to_fields() == form.columns.to_fields() == before


def test_a_fault_in_what_labels_do_not_need_stops_nothing(read):
    _, form = read(SALES, keys=KeyOptions(time=("day",), id=("item",)))
    for content in (
        "item,sales,price\n7,4,1\n8,5,free\n",
        "item,sales,day\n7,4,2030-05-01\n8,5,\n",
    ):
        with pytest.warns(UserWarning, match="line 3"):
            batch, _ = read(content, "labels", form=form)
        assert batch.table.labels.tolist() == [4, 5]
        assert np.isnan(batch.table.times).all()


def test_labels_do_not_come_from_one_of_two_columns_with_their_name(read):
    _, form = read(SALES, keys=KeyOptions(id=("item",)))
    with pytest.raises(ValueError, match="two columns are called 'sales'"):
        read("item,sales,sales\n7,4,5\n", "labels", form=form)


def test_the_future_has_no_labels(read):
    _, form = read(SALES, "history", PLACED)
    batch, _ = read("Store,item,day,price,sales\nsouth,8,2030-05-03,2,x\n", "future", form=form)
    assert batch.table.keys == [("South", 8)]
    assert batch.table.features.names == ("price",)
    assert np.isnan(batch.table.labels).all()


def test_the_form_of_a_programs_model_gives_the_columns_their_names(read):
    form = TableForm(time=("Day",), series=("Store",))
    batch, after = read(SALES, form=form, target="sales")
    assert batch.table.ids[0] == ("North", FIRST)
    assert (form.target, after.target) == (None, "sales")
    with pytest.raises(ValueError, match="--series item contradicts the state"):
        read(SALES, keys=KeyOptions(series=("item",)), form=after)
    with pytest.raises(ValueError, match="--bounds contradicts the state"):
        read(SALES, form=after, bounds=(0, 9))


def test_a_state_remembers_that_its_features_were_named(read):
    batch, form = read(SALES, keys=PLACED, features=("Price",))
    assert batch.table.features.names == ("price",)
    later = "day,store,item,price,new,sales\n2030-05-03,North,7,2,x,3\n"
    for features in ((), ("price",)):
        assert read(later, form=form, features=features)[0].table.features.names == ("price",)
    with pytest.raises(ValueError, match="--features names 'promo', which"):
        read(SALES, form=form, features=("price,promo",))
    _, form = read(SALES, keys=PLACED)
    with pytest.raises(ValueError, match="--features contradicts the state"):
        read(SALES, form=form, features=("price",))


def test_counted_rows_are_ones_and_have_only_the_named_features(read):
    batch, form = read(SALES, "history", PLACED, count=True)
    assert batch.table.labels.tolist() == [1, 1, 1]
    assert batch.table.features.names == ()
    assert (form.target, form.counts_rows) == (None, True)
    assert read(SALES, "history", form=form)[0].table.labels.tolist() == [1, 1, 1]
    batch, _ = read(SALES, "history", PLACED, count=True, features=("promo",))
    assert batch.table.features.names == ("promo",)
    with pytest.raises(ValueError, match="leave out --target"):
        read(SALES, "history", form=form, target="sales")
