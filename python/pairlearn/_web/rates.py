"""Limits on how often something is asked. They go by token, since many may share an address."""

import time
from dataclasses import dataclass, field

from .settings import Refusal


@dataclass
class Allowance:
    burst: float
    each_second: float
    _used: float = 0.0
    _since: float = field(default_factory=time.monotonic)

    def spend(self) -> None:
        now = time.monotonic()
        self._used, self._since = max(0, self._used - (now - self._since) * self.each_second), now
        if self._used + 1 > self.burst:
            raise Refusal(
                429,
                f"too many requests: the limit is {self.burst:,} at once, and then "
                f"{self.each_second:,} a second",
            )
        self._used += 1

    def refund(self, count: int) -> None:
        self._used -= count


def for_a_token() -> Allowance:
    return Allowance(1000, 20)


def for_joining() -> Allowance:
    return Allowance(5000, 50)
