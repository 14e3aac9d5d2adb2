"""Version 3 kept only a pretrained model's name. It takes its revision when it is next used."""

from streamcp.files.saved.schema import Tagged


def upgrade_pretrained(component: Tagged) -> Tagged:
    if component.tag != "pretrained":
        return component
    return Tagged(component.tag, component.fields | {"revision": None})
