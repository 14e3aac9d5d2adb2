import base64
import zlib

import numpy as np
import pytest

from streamcp.files.saved.arrays import BLOCK_BYTES, array_from_plain, array_to_plain


@pytest.mark.parametrize("n", [128, 2000, BLOCK_BYTES // 8, 100_001])
def test_noise_and_zeros_make_one_ordinary_zlib_stream(n):
    array = np.vstack([np.random.default_rng(0).normal(size=n), np.zeros(n)])
    plain = array_to_plain(array)
    packed = plain[2] if isinstance(plain[2], bytes) else base64.b64decode(plain[2])
    assert zlib.decompress(packed) == array.tobytes()
    assert len(packed) < 0.6 * array.nbytes
    np.testing.assert_array_equal(array_from_plain(*plain), array)
