import os
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest

from streamcp._text import printable
from streamcp.terminal.outputs import Plot, check_output
from tests.slow import slow


@pytest.mark.parametrize("name", ["$\\mathdefault{x$", "$a^$", "成绩", "\uffff", "a--b <&>", "अंक"])
@pytest.mark.parametrize("suffix", ["svg", slow("png"), slow("pdf")])
def test_a_name_in_a_figure_is_text(tmp_path, name, suffix):
    plot = Plot(tmp_path / f"figure.{suffix}")
    axes = plot.figure.add_subplot(yscale="log", title=printable(name), ylabel=printable(name))
    axes.plot([1, 1e9], label=printable(name))
    axes.set_xticks([0], [printable(name)])
    axes.legend()
    with warnings.catch_warnings(action="error"):
        plot.save()
    assert not axes.title.get_parse_math()
    assert all(tick.get_parse_math() for tick in axes.get_yticklabels())
    if suffix == "svg":
        ElementTree.parse(plot.path)


def test_a_link_to_nowhere_and_a_loop_of_links_are_refused(tmp_path):
    (tmp_path / "lost").symlink_to(tmp_path / "nowhere" / "state")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(ValueError, match=r"there is no folder .*nowhere"):
        check_output(tmp_path / "lost")
    with pytest.raises(ValueError, match="a loop of links"):
        check_output(tmp_path / "loop", tmp_path / "lost")


def test_a_state_needs_a_folder_that_takes_new_files(tmp_path):
    (state := tmp_path / "state").write_text("")
    tmp_path.chmod(0o555)
    if os.access(tmp_path, os.W_OK):  # Root may write there, but not to this folder.
        state = Path("/proc/self/state")
    with pytest.raises(ValueError, match="cannot write"):
        check_output(state, is_replaced=True)
