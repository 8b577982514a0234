"""Resolving and freezing all that a submission needs. Every mistake of a user's shows here, before anything runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from proveout import __version__
from proveout.agents import AGENTS
from proveout.definitions.scenario_source import ScenarioSource
from proveout.errors import InputError
from proveout.events import ScenarioRef, SubmissionAccepted
from proveout.ids import new_id
from proveout_cli.hosting import Host
from proveout_cli.profiles import Chosen, choose_profile, save_profile, with_stand_in

MAX_REQUESTS = 100_000


@dataclass(frozen=True)
class Wish:
    sources: Sequence[ScenarioSource]
    profiles: Sequence[str]
    repeat: int = 1
    name: str | None = None
    timeout_multiplier: float = 1.0
    stand_in: str | None = None
    """An agent that needs no model, to take the place of each profile's own."""


async def plan_submission(wish: Wish, host: Host) -> SubmissionAccepted:
    records = host.records
    model = await records.feed.current()
    chosen = [choose_profile(argument, records, model) for argument in wish.profiles]
    if wish.stand_in:
        chosen = [Chosen(with_stand_in(profile, wish.stand_in), where) for profile, where in chosen]
    for place, (profile, _) in enumerate(chosen):
        if any(profile == earlier.profile for earlier in chosen[:place]):
            raise InputError(f"profile '{profile.name}' is given twice. To run it more often, use --repeat.")
    if (planned := len(wish.sources) * len(chosen) * wish.repeat) > MAX_REQUESTS:
        raise InputError(f"a submission takes at most {MAX_REQUESTS:,} requests, and this has {planned:,}.")
    if any(profile.agent == "oracle" for profile, _ in chosen):
        for source in wish.sources:
            if source.file.solution is None:
                raise source.document.error("the oracle runs a scenario's solution. Add 'solution: SCRIPT'.")
    scenarios = [source.freeze(records.blobs, host.site.home.root) for source in wish.sources]
    provide_for(chosen, host)
    return SubmissionAccepted(
        submission=new_id(),
        name=wish.name,
        scenarios=tuple(ScenarioRef(scenario.id, records.blobs.write_value(scenario)) for scenario in scenarios),
        profiles=tuple([await save_profile(profile, records) for profile, _ in chosen]),
        repeat=wish.repeat,
        timeout_multiplier=wish.timeout_multiplier,
        private_paths=records.blobs.write_value(_private_paths(wish.sources)),
        proveout_version=__version__,
    )


def provide_for(chosen: Iterable[Chosen], host: Host) -> None:
    """Find each profile's key and install its agent."""
    chosen = list(chosen)
    for profile, where in chosen:
        host.keys.admit(profile.provider, where)
    for profile, _ in chosen:
        if (package := AGENTS[profile.agent].package) and profile.agent_version:
            host.installer.install(package, profile.agent_version)


def _private_paths(sources: Sequence[ScenarioSource]) -> list[str]:
    paths: set[Path] = {path for source in sources for path in (source.folder, *source.private_paths())}
    # A repository's history holds its verifiers too.
    above = {parent for path in paths for parent in (path, *path.parents)}
    paths.update(history for folder in above if (history := folder / ".git").exists())
    return sorted(str(path).encode(errors="replace").decode() for path in paths)
