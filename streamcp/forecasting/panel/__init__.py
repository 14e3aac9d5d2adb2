"""The one engine for rows that have a time or a series. It works on whole batches, in columns."""
