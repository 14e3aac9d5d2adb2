"""What the kernels that fall off with the distance between two points have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from streamcp.kernels.kernel import Kernel, On, check_on


@dataclass(frozen=True)
class Stationary(Kernel):
    """A function of (z - z') / bandwidth, where z is x, y or both, as `on` says."""

    bandwidth: float = 1.0
    on: On = "xy"

    saved_arguments: ClassVar[Sequence[str]] = ("bandwidth", "on")

    def __post_init__(self) -> None:
        check_on(self.on)
        if not 1e-150 <= self.bandwidth <= 1e150:  # Its square must be a float too.
            raise ValueError(f"a bandwidth must be from 1e-150 to 1e150, not {self.bandwidth}")

    @property
    def degree(self) -> int | None:
        return 0 if self.on == "x" else None

    @property
    def _difference(self) -> str:
        """z - z', as a formula shows it."""
        z = "z" if self.on == "xy" else self.on
        return f"{z} - {z}'"
