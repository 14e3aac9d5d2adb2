"""A forecasting job: the replay of history, the ledger of what was issued, and the scores.

It knows nothing of river, files or commands.
"""
