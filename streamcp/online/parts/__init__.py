"""The default model, as parts that know nothing of river or of each other's insides.

Each part is a named state with compiled functions on it. `forecast` gives ŷ, `spread` the size of
the error to expect on each side, and `level` how many such sizes an interval must reach.
`interval` joins them, in one compiled call to predict and one to learn. Labels are in [-1, 1].
"""
