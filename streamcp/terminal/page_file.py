"""The file of --html, which is checked before the long work."""

from pathlib import Path

from streamcp.terminal.outputs import check_output


def check_page(path: Path, *others: Path | None) -> None:
    """Refuse a page that cannot be made, or that would replace another of the command's files."""
    from streamcp.page.writing import LACKS_EXTRA, has_extra

    if not has_extra():
        raise ValueError(LACKS_EXTRA)
    check_output(path, *others, is_replaced=True)
