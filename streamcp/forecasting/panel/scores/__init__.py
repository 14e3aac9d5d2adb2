"""How forecasts have fared: measures, the baseline, the report and what needs attention."""
