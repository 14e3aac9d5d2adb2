"""Spark beside one plain process, for a model a key and a model a group, and a key's state."""
