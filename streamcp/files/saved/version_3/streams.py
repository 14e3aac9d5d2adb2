"""The upgrade of the components of streams."""

from streamcp.files.saved.schema import Tagged


def upgrade_streams(component: Tagged) -> Tagged:
    return component
