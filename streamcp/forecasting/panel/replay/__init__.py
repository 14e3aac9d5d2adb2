"""A job's tables, played period by period, with each label held back until it is due."""
