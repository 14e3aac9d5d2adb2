"""The models that see one series alone. They are fitted afresh at each origin, and keep nothing."""
