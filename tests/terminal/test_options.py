import pytest

from streamcp.terminal.app import app
from streamcp.terminal.options import TableOptions
from streamcp.terminal.outputs import Plot, check_output


def read(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_text(text)
    return TableOptions(target="y", **options).read(path)


def test_values_may_start_with_a_minus():
    words = ["play", "-", "--bounds", "-5", "-0.5", "--missing", "-200,-999", "--stages", "-1,0"]
    _, bound, _ = app.parse_args(words)
    assert str(bound.args[0]) == "-"
    assert bound.kwargs["table"] == TableOptions(
        bounds=(-5, -0.5), missing=("-200,-999",), stages=("-1,0",)
    )


@pytest.mark.parametrize(("drop", "kept"), [(("a,c",), ["a,b", "b"]), (("a,b", "c"), ["a", "b"])])
def test_a_list_is_split_at_commas_unless_it_names_a_column(tmp_path, drop, kept):
    examples = read(tmp_path, "a;b;a,b;c;y\n1;2;3;4;1\n", bounds=(0, 1), drop=drop)
    assert sorted(examples.cells[0]) == kept


def test_rows_without_a_label_are_left_out_with_a_warning(tmp_path, capsys):
    text = "x,y\n1,-200\n2,x\n3,7\n4,1\n"
    examples = read(tmp_path, text, bounds=(0, 1), missing=("-200,x",), out_of_bounds="skip")
    assert examples.labels.tolist() == [1]
    assert "left out 3 of 4 rows" in capsys.readouterr().err


@pytest.mark.parametrize("stages", [("low, high",), ("low", "high")])
def test_stages_give_the_bounds(tmp_path, stages):
    examples = read(tmp_path, "x,y\n1,high\n2,low\n", stages=stages)
    assert (examples.labels.tolist(), tuple(examples.bounds)) == ([1, 0], (0, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--bounds LO HI"),
        ({"stages": ("a,A",)}, "all different"),
        ({"stages": ("a,b",), "bounds": (0, 5)}, "leave out --bounds"),
    ],
)
def test_a_range_that_makes_no_sense_is_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, "x,y\n1,1\n", **options)


def test_an_output_may_not_be_the_input_under_another_name(tmp_path):
    (table := tmp_path / "table.csv").touch()
    (link := tmp_path / "link.csv").hardlink_to(table)
    with pytest.raises(ValueError, match="would overwrite"):
        check_output(link, None, table)


@pytest.mark.parametrize(
    ("name", "message"), [("no/a.png", "no folder"), (".", "is a folder"), ("a.txt", "format")]
)
def test_an_image_is_checked_before_it_is_drawn(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        Plot(tmp_path / name)


def test_an_image_without_matplotlib_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr("streamcp.terminal.outputs.find_spec", lambda name: None)
    with pytest.raises(ValueError, match="`plot` extra"):
        Plot(tmp_path / "a.png")


def test_dollar_signs_in_an_image_are_not_a_formula(tmp_path):
    plot = Plot(tmp_path / "a.svg")
    plot.figure.subplots().set_title(r"$\unknown$")
    plot.save()
    assert r"$\unknown$" in plot.path.read_text()
