import pytest

from streamcp.kernels import Gaussian, Linear, Poly
from streamcp.kernels.parsing import parse_kernel
from tests.kernels.specimens import KERNELS, each


@each([kernel for kernel in KERNELS if "Custom" not in repr(kernel)])
def test_it_reads_what_repr_prints(kernel):
    z, other = ([0.3, -1.2], 0.5), ([0.7, 0.1], -0.4)
    assert parse_kernel(repr(kernel))(z, other) == kernel(z, other)


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        (" poly(1,3) ", Poly(1, 3)),
        ("LINEAR", Linear()),
        ("gaussian(2, on=x) * (1 + linear(y))", Gaussian(2, on="x") * (1 + Linear(on="y"))),
    ],
)
def test_it_reads_what_people_type(text, kernel):
    assert parse_kernel(text) == kernel


@pytest.mark.parametrize(
    "text",
    [
        "",
        "3",
        "rbf",
        "Poly",
        "Poly(1, 3",
        "Linear() - Linear()",
        "print(1)",
        "x * 99999999999999",
        "Linear() + x",
    ],
)
def test_other_text_is_refused_with_the_choices(text):
    with pytest.raises(ValueError, match="is not a kernel: combine Linear"):
        parse_kernel(text)


def test_a_bad_argument_keeps_its_own_message():
    with pytest.raises(ValueError, match="bandwidth must be"):
        parse_kernel("Gaussian(0)")
