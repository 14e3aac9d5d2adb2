"""A table gives the same rows and the same fault, wherever its blocks end."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from streamcp.files.sources import lines
from streamcp.files.sources.formats import arrow, parquet, splitting
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.options import TableOptions

N_ROWS = 300
KEYS = KeyOptions(time=("at",), series=("shop",))


def table_lines():
    generator = np.random.default_rng(0)
    times = pd.date_range("2030-01-01", periods=N_ROWS, freq="h")
    return ["n,at,shop,price,kind,y"] + [
        f"{i},{at},{'abc'[i % 3]},{generator.normal():.4f},{'xyz'[i % 7 % 3]},{i % 11}"
        for i, at in enumerate(times)
    ]


def rows_in(path, keys=KEYS, **options):
    """Each row that is given, and then the fault, if there is one."""
    rows = []
    options = TableOptions(target="y", bounds=(0, 20), **options)
    try:
        with open_reader(path, options, keys, None, bounds=None, purpose="rows") as reader:
            for batch in reader.batches():
                table = batch.table
                for i, line in enumerate(batch.lines):
                    clock = table.times[i], table.offsets[i]
                    cells = table.features.cells(i)
                    rows.append(repr((line, table.ids[i], clock, cells, table.labels[i])))
    except ValueError as error:
        return rows, str(error)
    return rows, reader.form


@contextmanager
def small_blocks(n_bytes):
    """All but the first lines go to pyarrow, if they are plain. Gives the passages that it took."""
    taken = []
    split = arrow.split

    def noting(text, *arguments):
        if columns := split(text, *arguments):
            taken.append(text)
        return columns

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrow, "split", noting)
        patch.setattr(lines, "SAMPLE_BYTES", 400)
        patch.setattr(lines, "PASSAGE_BYTES", n_bytes)
        patch.setattr(splitting, "SAMPLE_BYTES", 400)
        patch.setattr(splitting, "MIN_CHARACTERS", 1)
        yield taken


ODD_LINES = [
    "200,2030-01-09 08:00:00,c,0.5,x,2",
    "200,2030-01-09T08:00,C ,NA,X.,",
    '200,"2030-01-09 08:00:00.25","c","1,250","x, y","2"',
    '200, 2030-01-09 08:00:00, "c", $5, x, 2',
    '200,2030-01-09 08:00:00,c,1e3,"x\n\ny",2',
    '200,2030-01-09 08:00:00,c,1,"x" ,2',
    "200,2030-01-09 08:00:00+02:00,7.0,-0,x,2,,",
    "200,2030-01-09T08:00:00Z,é,0x10,x,2",
    "200,2030-01-09 08:00:00-13:00,c,1,x,2",
    "200,2030-01-09 08:00-09:00,c,1,x,2",
    "200,2030-01-09 24:00:00,c,1,x,2",
    "200,2030-02-31 08:00:00,c,1,x,2",
    "200,,c,1,x,2",
    "\x1100,2030-01-09 08:00:00,c,1,x,2",
    '200,2030-01-09 08:00:00,c,"0,5",x,2\n201,2030-01-09 09:00:00,c,1.250,x,2',
    "200,2030-01-09 08:00:00,c,1e999,x,2",
    "200,2030-01-09 08:00:00,c,inf,x,2",
    "200,2030-01-09 08:00:00,c,1,x,21",
    '200,2030-01-09 08:00:00,c,1,x,"2',
    "200,2030-01-09 08:00:00,c,1,x,2,3",
    "200,2030-01-09 08:00:00",
    "\ufeff200,2030-01-09 08:00:00,c,1,x,2",
    "",
    ",,,,,",
    "--,-,-,-,-,-",
]


@pytest.mark.parametrize("odd", ODD_LINES)
def test_the_rows_do_not_depend_on_the_blocks(tmp_path, odd):
    content = table_lines()
    content[201] = odd
    (path := tmp_path / "table.csv").write_text("\n".join(content), "utf-8")
    rows, end = rows_in(path)
    assert len(rows) >= 200
    for n_bytes in (97, 3000):
        with small_blocks(n_bytes) as taken:
            in_blocks, end_in_blocks = rows_in(path)
        assert taken
        assert in_blocks == rows
        if isinstance(end, str):
            assert end_in_blocks == end
        else:
            assert end_in_blocks.columns.to_fields() == end.columns.to_fields()


def test_decimal_commas_and_missing_numbers_in_blocks(tmp_path):
    text = "\r\n".join(table_lines()).replace(",", ";").replace(".", ",")
    (path := tmp_path / "table.csv").write_bytes(text.encode("utf-16"))
    rows, _ = rows_in(path, missing=("10",))
    assert "nan" in rows[-4].rpartition("}")[2]
    with small_blocks(1001) as taken:
        assert rows_in(path, missing=("10",))[0] == rows
    assert taken


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris"])
def test_parquet_gives_the_rows_of_the_same_csv(tmp_path, monkeypatch, zone):
    (path := tmp_path / "table.csv").write_text("\n".join(table_lines()))
    frame = pd.read_csv(path, parse_dates=["at"], dtype={"kind": "category"})
    frame["at"] = frame["at"].dt.tz_localize(zone)
    frame.loc[250, ["price", "kind", "y"]] = None
    frame.to_csv(path, index=False)
    frame.to_parquet(tmp_path / "table.parquet")
    monkeypatch.setattr(parquet, "SAMPLE_CELLS", 1)
    rows, _ = rows_in(tmp_path / "table.parquet")
    assert len(rows) == N_ROWS
    assert rows == rows_in(path)[0]


def test_a_bad_row_teaches_the_form_nothing(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b,y\n1,,2\n2,word,21\n")
    options = TableOptions(target="y", bounds=(0, 20))
    with open_reader(path, options, KeyOptions(), None, bounds=None, purpose="rows") as reader:
        batches = reader.batches()
        assert next(batches).lines.tolist() == [2]
        with pytest.raises(ValueError, match="line 3, column 'y'"):
            next(batches)
    assert reader.kinds() == {"a": "number", "b": "empty", "y": "label"}


PROGRAM = """
import pathlib, sys
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.options import TableOptions

for name in sys.argv[1:]:
    arguments = pathlib.Path(name), TableOptions(target="y"), KeyOptions(time=("at",)), None
    with open_reader(*arguments, bounds=None, purpose="history") as reader:
        print(len(reader.read()), *sorted({"pandas", "pyarrow"} & set(sys.modules)))
"""


def test_a_small_file_needs_no_pyarrow_and_none_needs_pandas(tmp_path):
    header, *rows = table_lines()
    paths = [tmp_path / name for name in ("small.csv", "large.csv", "large.parquet")]
    paths[0].write_text("\n".join([header, *rows]))
    paths[1].write_text("\n".join([header, *rows * 40]))
    pd.read_csv(paths[1], parse_dates=["at"]).to_parquet(paths[2])
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, *paths], text=True)
    assert printed.splitlines() == ["300", "12000 pyarrow", "12000 pyarrow"]
