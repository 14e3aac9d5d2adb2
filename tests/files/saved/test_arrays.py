import numpy as np
import pytest

from streamcp.files.saved.arrays import array_from_plain, array_to_plain, shrinks


@pytest.mark.parametrize("n", [1, 128, 2000, 100_001])
def test_an_array_of_any_size_comes_back_to_the_last_bit(n):
    array = np.vstack([np.random.default_rng(0).normal(size=n), np.zeros(n)]).T
    np.testing.assert_array_equal(array_from_plain(array_to_plain(array)), array)


def test_zeros_are_compressed_and_noise_is_not():
    noise = np.random.default_rng(0).normal(size=2000)
    half_zeros = np.append(noise, np.zeros(2000))
    assert not shrinks(noise.tobytes())
    assert len(array_to_plain(half_zeros)[2]) * 3 / 4 < 0.6 * half_zeros.nbytes
