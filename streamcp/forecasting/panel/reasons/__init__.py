"""Why a forecast is what it is: its parts, which add up to it."""
