"""Each tag of the saved format, and the place of the class that it stands for.

A place is a name and no import, so that opening a snapshot does not import river.
"""

from streamcp.files.saved.tags import games, panels, streams, tables

COMPONENTS = games.PLACES | streams.PLACES | panels.PLACES | tables.PLACES
