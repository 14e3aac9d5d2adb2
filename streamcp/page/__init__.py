"""Forecasts as one HTML page that needs no network.

`states` gathers the `Contents` of a report's page, as `online.outlook_page` does those of a plan.
`document` packs the series for the page's script, and `writing` fills the template in `assets`.
"""
