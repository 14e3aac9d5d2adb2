"""From bytes to typed records."""
