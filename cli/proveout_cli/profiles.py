"""From `-p` to a frozen profile, and from that to its numbered version."""

import os
from pathlib import Path
from typing import NamedTuple

from proveout.definitions.profile_source import ProfileSource
from proveout.errors import InputError, suggest
from proveout.events import ProfileRef, ProfileSaved
from proveout.profile import Profile
from proveout.read_model import ReadModel
from proveout.records import Records

BUILT_IN = ("oracle", "nop")


class Chosen(NamedTuple):
    profile: Profile
    where: str
    """For a complaint about its key."""


def choose_profile(argument: str, records: Records, model: ReadModel) -> Chosen:
    if os.path.isfile(argument):
        source = ProfileSource.load(Path(argument))
        return Chosen(source.freeze(records.blobs), source.key_location())
    if argument in BUILT_IN:
        return Chosen(Profile(name=argument, agent=argument), argument)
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
    return Chosen(records.blobs.read_value(saved.profile, Profile), f"profile {name}@{saved.number}")


def with_stand_in(profile: Profile, agent: str) -> Profile:
    """The profile's product, with `oracle` or `nop` in place of its agent."""
    return Profile(
        name=f"{profile.name}+{agent}", agent=agent, files=profile.files, setup=profile.setup, env=profile.env
    )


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
