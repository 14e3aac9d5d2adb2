"""A model a key of a stream, or a group of a panel. It needs the `spark` extra, and Java."""

from streamcp.spark.installation import check_installation

check_installation()

from streamcp.spark.panel.query import forecast_panel  # noqa: E402
from streamcp.spark.session import local_session  # noqa: E402
from streamcp.spark.stream import forecast_stream  # noqa: E402

__all__ = ["forecast_panel", "forecast_stream", "local_session"]
