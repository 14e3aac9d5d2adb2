"""Our own experts in stages, where a later one learns from what an earlier one really issued."""
