"""The one check of new rows against what a panel has learned: columns, keys and times."""
