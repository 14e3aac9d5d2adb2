"""The container of format version 4: a zip of JSON, with each large array as a file of NumPy's."""

import io
import json
import zipfile
from typing import Any, BinaryIO

import numpy as np

from streamcp.files.saved.arrays import shrinks

HEADER, BODY = "format.json", "body.json"
MAX_HEADER_BYTES = 1000
SIGNATURE = b"PK\x03\x04"


def archived(header: dict[str, Any], plain: dict[str, Any]) -> bytes:
    """The same values always give the same bytes."""
    arrays: list[np.ndarray] = []

    def name_of(array: np.ndarray) -> str:
        arrays.append(array)
        return f"arrays/{len(arrays)}.npy"

    body = json.dumps(plain, allow_nan=False, separators=(",", ":"), default=name_of)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compresslevel=1) as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        archive.writestr(zipfile.ZipInfo(BODY), body)
        for number, array in enumerate(arrays, 1):
            # A file that is opened by its name has no date, and takes the archive's compression.
            archive.compression = zipfile.ZIP_DEFLATED if shrinks(array) else zipfile.ZIP_STORED
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
    return content.getvalue()


class Archive:
    """Each file's checksum is checked as it is read."""

    def __init__(self, file: BinaryIO) -> None:
        self._archive = zipfile.ZipFile(file)

    def header(self) -> bytes:
        if HEADER not in self._archive.namelist():
            return b""
        with self._archive.open(HEADER) as file:
            return file.read(MAX_HEADER_BYTES)

    def body(self) -> dict[str, Any]:
        return json.loads(self._archive.read(BODY), object_hook=self._with_array)

    def _with_array(self, plain: dict[str, Any]) -> dict[str, Any]:
        if isinstance(name := plain.get("array"), str) and name.startswith("arrays/"):
            with self._archive.open(name) as file:
                plain["array"] = np.lib.format.read_array(file, allow_pickle=False)
        return plain
