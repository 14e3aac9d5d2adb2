"""The job of forecasting every horizon from a history: its intake, its scores, its validation."""
