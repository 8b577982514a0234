"""Saved profiles, as a fold over their events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from proveout.events import Event, ProfileDescribed, ProfileSaved


@dataclass
class SavedProfile:
    key: str
    """The name that it was first saved under, which all its versions hold."""
    name: str
    description: str = ""
    versions: list[ProfileSaved] = field(default_factory=list)
    edits: int = 0
    descriptions: set[str] = field(default_factory=set)
    """All that it has had."""


@dataclass
class Shelf:
    """A former name goes on meaning its profile, so no old report or script comes to name another."""

    profiles: dict[str, SavedProfile] = field(default_factory=dict)
    _later_names: dict[str, SavedProfile] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        shelf = cls()
        for event in events:
            if isinstance(event, ProfileSaved):
                shelf.profiles.setdefault(event.name, SavedProfile(event.name, event.name)).versions.append(event)
            elif isinstance(event, ProfileDescribed):
                profile = shelf.profiles[event.name]
                profile.edits, profile.description = event.ordinal, event.description
                profile.descriptions.add(event.description)
                if shelf.named(event.shown_as) in (None, profile):
                    profile.name, shelf._later_names[event.shown_as] = event.shown_as, profile
        return shelf

    def named(self, name: str) -> SavedProfile | None:
        return self.profiles.get(name) or self._later_names.get(name)
