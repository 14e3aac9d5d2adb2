"""The random numbers, noises and shapes that synthetic series are made of."""

import math

import numpy as np
from scipy.signal import lfilter

from streamcp._numerics.arrays import Floats


class Draws:
    """Each method draws anew. Those that give arrays give one value for each of `n_steps`."""

    def __init__(self, random: np.random.Generator, n_steps: int) -> None:
        self.random = random
        self.n_steps = n_steps
        self.steps = np.arange(n_steps)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, least: float, greatest: float) -> float:
        return least + (greatest - least) * self.random.random()

    def size(self, least: float, greatest: float) -> float:
        """Evenly on a logarithmic scale."""
        return least * (greatest / least) ** self.random.random()

    def sign(self, upward: float = 0.5) -> float:
        return 1.0 if self.chance(upward) else -1.0

    def shocks(self) -> Floats:
        """Independent, and normal or with heavy tails."""
        if self.chance(0.5):
            return self.random.standard_normal(self.n_steps)
        return 0.75 * self.random.standard_t(self.size(2.5, 10), self.n_steps)

    def wander(self, memory: float, shocks: Floats | None = None) -> Floats:
        """An autoregression with a variance of about 1, which forgets in so many steps."""
        kept = math.exp(-1 / memory)
        shocks = self.random.standard_normal(self.n_steps) if shocks is None else shocks
        start = [kept * self.random.standard_normal()]
        return lfilter([math.sqrt(1 - kept**2)], [1, -kept], shocks, zi=start)[0]

    def swell(self, memory: float) -> Floats:
        """Like `wander`, but smooth."""
        return 1.35 * lfilter([1 / (1 + memory)], [1, -memory / (1 + memory)], self.wander(memory))

    def events(self, every: float) -> np.ndarray:
        """Whether something happens, as it does once in so many steps."""
        return self.random.random(self.n_steps) * every < 1

    def fading(self, impulses: Floats, memory: float) -> Floats:
        return lfilter([1], [1, -math.exp(-1 / memory)], impulses)

    def spells(self, every: float, length: float) -> Floats:
        """0, apart from spells of about this length, each at a height of its own near 1."""
        heights = np.zeros(self.n_steps)
        for start in np.flatnonzero(self.events(every)).tolist():
            stop = start + 1 + int(self.random.exponential(length))
            heights[start:stop] = self.between(0.6, 1.4)
        return heights

    def profile(self, length: int) -> Floats:
        """One cycle of a season, with a mean of 0 and a deviation of about 1."""
        phases = np.arange(length) / length
        if length >= 12 and self.chance(0.3):  # Plateaus and peaks, such as working hours.
            profile = np.zeros(length)
            for _ in range(self.random.integers(1, 4)):
                distances = np.abs((phases - self.random.random()) % 1 - 0.5)
                reach = np.minimum(distances / self.size(0.03, 0.3), 5)
                profile += self.between(0.3, 1) * np.exp(-(reach ** self.size(1.5, 8)))
        else:
            orders = np.arange(1, length // 2 + 1)
            waves = self.random.standard_normal((len(orders), 2)) @ [1, 1j]
            profile = np.fft.irfft(np.append(0, waves / orders ** self.between(0.2, 2.8)), length)
        profile /= profile.std() + 1e-9
        if length < 400 and self.chance(0.25):  # A peak of a step or two, such as Christmas.
            peak = self.random.integers(length)
            height = self.sign(0.75) * self.size(1.5, 15)
            profile[peak] += height
            profile[peak - 1] += height * self.between(0, 0.5) * self.chance(0.6)
        return (profile - profile.mean()) / (profile.std() + 1e-9)
