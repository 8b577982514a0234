"""A saved profile was frozen without knowing the scenarios that it would meet, and may hold one of them."""

from collections.abc import Sequence

from proveout.blobs import BlobStore, digest_of
from proveout.definitions.scenario_source import ScenarioSource
from proveout.errors import InputError
from proveout.profile import Profile
from proveout.trees import load_tree


def refuse_exposure(profile: Profile, where: str, sources: Sequence[ScenarioSource], blobs: BlobStore) -> None:
    """By a scenario file's content or, since it may have been edited, by its name and its folder's."""
    trees = filter(None, (profile.files, *(skill.files for skill in profile.skills)))
    held = [(path, entry) for tree in trees for path, entry in load_tree(tree, blobs).items()]
    marks = {mark: path for path, entry in held for mark in (entry.content, "/".join(path.split("/")[-2:]))}
    for source in sources if held else ():
        file = source.document.path
        if path := marks.get(digest_of(file.read_bytes())) or marks.get("/".join(file.parts[-2:])):
            raise InputError(
                f"{where} holds scenario {source.id} itself (as {path}), so its agent could read how it is judged. "
                "Run from the profile's file, which leaves the submission's scenarios out, or name a narrower folder."
            )
