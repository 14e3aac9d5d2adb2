"""Each player's colour and mark. Marks differ in shape, so the view reads without colour too."""

NATURE = "green"
PREDICTOR = "cyan"
SCEPTIC = "magenta"
CONFORMAL = "yellow"
MISS = "red"
QUIET = "dim"

FORECAST_MARK = "◆"
SNAPSHOT_MARK = "◇"  # A forecast of the snapshot, which is not Predictor's move.
LABEL_MARK = "●"
MISS_MARK = "×"
DOTTED = "⠂⠂"  # A dotted curve, in a legend.

# For the Sceptics of a sum, whose curves also end in their numbers.
PARTS = ("magenta", "bright_blue", "yellow", "green", "cyan", "red")
