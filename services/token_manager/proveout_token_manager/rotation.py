"""Taking keys in turn, and resting those that a provider has turned away."""

from collections.abc import Sequence
from dataclasses import dataclass, field

COOL_SECONDS = 30.0
_LONGEST_COOL_SECONDS = 3600.0


@dataclass
class Rotation:
    """Labels only. Times are seconds on any one clock."""

    _last_used: dict[str, int] = field(default_factory=dict)
    _cool_at: dict[str, float] = field(default_factory=dict)
    _benched: set[str] = field(default_factory=set)
    _turn: int = 0

    def take(self, labels: Sequence[str], now: float) -> str:
        """With none fit, the nearest to it: the provider's own refusal is better evidence than ours would be."""

        def unfitness(label: str) -> tuple[bool, float, int]:
            return label in self._benched, max(self._cool_at.get(label, now), now), self._last_used.get(label, 0)

        self._turn += 1
        self._last_used[label := min(labels, key=unfitness)] = self._turn
        return label

    def is_fit(self, label: str, now: float) -> bool:
        return label not in self._benched and self._cool_at.get(label, now) <= now

    def is_benched(self, label: str) -> bool:
        return label in self._benched

    def cool(self, label: str, seconds: float | None, now: float) -> bool:
        """Whether that is news."""
        was_fit = self.is_fit(label, now)
        self._cool_at[label] = now + (COOL_SECONDS if seconds is None else min(seconds, _LONGEST_COOL_SECONDS))
        return was_fit

    def bench(self, label: str) -> bool:
        """Whether that is news."""
        is_news = label not in self._benched
        self._benched.add(label)
        return is_news
