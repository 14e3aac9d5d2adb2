"""What experts are told of a row, beyond its own cells."""
