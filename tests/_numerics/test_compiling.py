import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import streamcp
from streamcp.uncertainty.bets import bet_on_p_value, new_bets

PROGRAM = """
import numba, streamcp.game as game
assert numba.njit(lambda: 1)() == 1
print(game.__file__, game.PolynomialBet([1, 2])(3.0), game.PolynomialBet([1, 2])([3.0]))
"""


def test_with_nowhere_to_cache_it_compiles_in_memory_and_says_so_once(tmp_path):
    package = tmp_path / "streamcp"
    shutil.copytree(Path(streamcp.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A file in each folder's place keeps even root from making it.
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    nowhere = str(package / "__pycache__")
    variables = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.stdout == f"{package / 'game' / '__init__.py'} 7.0 [7.]\n"
    assert result.stderr == "Compiling streamcp for this machine...\n"


def test_the_types_of_every_call_are_checked():
    bets = new_bets()
    bet_on_p_value(bets, 0.5)
    for state in (bets.reshape(1, -1).T[::2], "text", np.zeros(3), np.zeros(0)):
        with pytest.raises(Exception, match=r"nopython|multiple of element size|not an alarm"):
            bet_on_p_value(state, 0.5)
