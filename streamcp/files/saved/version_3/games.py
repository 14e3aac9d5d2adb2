"""Every snapshot of version 3 is of a game of the mean."""

from streamcp.files.saved.schema import Tagged


def upgrade_games(component: Tagged) -> Tagged:
    if component.tag != "snapshot":
        return component
    return Tagged(component.tag, component.fields | {"quantile": None})
