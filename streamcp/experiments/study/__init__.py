"""The paper's experiment, over repeated random splits."""
