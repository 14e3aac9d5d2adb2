"""The upgrade of the components of games."""

from streamcp.files.saved.schema import Tagged


def upgrade_games(component: Tagged) -> Tagged:
    return component
