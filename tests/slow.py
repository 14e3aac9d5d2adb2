"""Marks for those cases of a test that only `.ci/run` plays, while a quicker case always runs."""

import pytest


def slow(*values, id=None):
    """One case of `parametrize`, marked as slow."""
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


def slow_among(cases, *names):
    """The values of a dict as cases with its keys as ids, of which the named ones are slow."""
    return [(slow if id in names else pytest.param)(case, id=id) for id, case in cases.items()]
