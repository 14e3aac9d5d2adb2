"""Saved models: the schema, the file around it, and the upgrades of older versions."""
