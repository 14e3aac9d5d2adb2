"""Every name that a release had is still there, wherever it is now defined.

`released.txt` lists the names of every release, as `released.names_of` spells them. To extend it at
a release, install that release with its `spark` extra, run `python tests/released.py`, and commit
the list. The script only ever adds names, and none may be taken out by hand.
"""

import pytest

from tests import released
from tests.spark.requirements import import_or_skip

KEPT = released.kept()


def package_of(heading):
    return heading.replace(" ", ".").partition(".")[0]


@pytest.mark.parametrize("package", sorted(set(map(package_of, KEPT))))
def test_no_released_name_has_gone(package):
    if package == "spark":
        import_or_skip()
    present = released.names_of(package, inherited=True)
    gone = [
        f"{heading}: {name}"
        for heading, names in KEPT.items()
        if package_of(heading) == package
        for name in sorted(names - present.get(heading, set()))
    ]
    assert gone == []


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("game", "Game"),
        ("game.PolynomialBet", "is_finite"),
        ("game.PolynomialBet", "coefficients"),
        ("game.KernelSceptic", "kernel"),
        ("game.KernelSceptic", "(explicit)"),
        ("game.KernelSceptic", "observe(weight)"),
        ("terminal play", "--sceptic"),
    ],
)
def test_the_list_holds_every_kind_of_name(heading, name):
    assert name in KEPT[heading]
