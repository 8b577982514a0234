"""From `-p` to a frozen profile, and from that to its numbered version."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from proveout.definitions.fixtures import Hidden
from proveout.definitions.profile_source import ProfileSource
from proveout.errors import InputError, suggest
from proveout.events import ProfileRef, ProfileSaved
from proveout.profile import Profile
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout_token_manager.keys import KeyRing

BUILT_IN = ("oracle", "nop")


class Chosen(NamedTuple):
    profile: Profile
    locations: Mapping[str, str]
    """For complaints: where each secret is asked for and, under the empty name, the key."""


def choose_profile(argument: str, records: Records, model: ReadModel, keys: KeyRing, hidden: Hidden) -> Chosen:
    if os.path.isfile(argument):
        source = ProfileSource.load(Path(argument))
        keys.learn(source.secret_variables())
        return Chosen(source.freeze(records.blobs, hidden), source.locations())
    if argument in BUILT_IN:
        return Chosen(Profile(name=argument, agent=argument), {"": argument})
    if "/" in argument or argument.endswith((".yaml", ".yml", ".json")):
        raise InputError(f"{argument}: no such file.")
    name, _, number = argument.encode(errors="replace").decode().partition("@")
    versions = model.profile_versions(name)
    if not versions:
        known = {*model.profile_names(), *BUILT_IN}
        raise InputError(f"'{argument}' is neither a profile file nor a saved profile. {suggest(name, known)}")
    saved = next((version for version in versions if str(version.number) == number), None) if number else versions[-1]
    if saved is None:
        raise InputError(f"profile '{name}' has no version {number}. Its newest is {name}@{versions[-1].number}.")
    return Chosen(records.blobs.read_value(saved.profile, Profile), {"": f"profile {name}@{saved.number}"})


def with_stand_in(profile: Profile, agent: str) -> Profile:
    """The profile's product, with `oracle` or `nop` in place of its agent."""
    without = dict.fromkeys(("agent_version", "command", "model", "provider"))
    return replace(profile, name=f"{profile.name}+{agent}", agent=agent, **without)


async def save_profile(profile: Profile, records: Records) -> ProfileRef:
    """The version that has this content, which is a new one only if no version does."""
    digest = await records.blobs.put_value(profile)
    versions = (await records.feed.current()).profile_versions(profile.name)
    saved, number = next((version for version in versions if version.profile == digest), None), len(versions)
    while saved is None or saved.profile != digest:
        number += 1  # Another command may take a number first, and the log gives each one once.
        saved = (await records.log.append(ProfileSaved(name=profile.name, number=number, profile=digest))).event
    return ProfileRef(
        name=profile.name,
        number=saved.number,
        digest=digest,
        agent=profile.agent,
        model=profile.model,
        scripted=bool(profile.provider and profile.provider.script),
    )
