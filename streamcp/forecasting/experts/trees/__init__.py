"""The experts that are grown from a history of rows: quantile forests, and boosted trees."""
