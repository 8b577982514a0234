"""Skills on this machine, checked and frozen. What an agent would drop in silence is refused here."""

import posixpath
import re
from pathlib import Path

from proveout.blobs import BlobStore
from proveout.definitions.document import Document, read_text, shown
from proveout.definitions.fixtures import Hidden
from proveout.definitions.folders import freeze_folder, runnable
from proveout.errors import InputError
from proveout.profile import Skill
from proveout.trees import plain_file, store_tree

_MANIFEST = "SKILL.md"
_MAX_DESCRIPTION = 1024
_FRONT_MATTER = re.compile(r"---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def freeze_skills(path: Path, blobs: BlobStore, hidden: Hidden) -> list[Skill]:
    """`path` is a skill's folder, its SKILL.md, or a folder of skills."""
    if path.name == _MANIFEST or (path / _MANIFEST).exists():
        return [_freeze(path.parent if path.is_file() else path, blobs, hidden)]
    if manifests := sorted(path.glob(f"*/{_MANIFEST}")):
        return [_freeze(manifest.parent.resolve(), blobs, hidden) for manifest in manifests]
    raise InputError(f"{shown(path)} holds no {_MANIFEST}, and neither does any folder in it.")


def _freeze(folder: Path, blobs: BlobStore, hidden: Hidden) -> Skill:
    manifest = folder / _MANIFEST
    text = read_text(manifest)
    if not (front := _FRONT_MATTER.match(text)):
        raise InputError(
            f"{shown(manifest)}:1: it should start with 'name' and 'description' between two lines of '---'."
        )
    document = Document.of_text(manifest, front[1])
    fields = document.data if isinstance(document.data, dict) else {}
    for key in ("name", "description"):
        if not (isinstance(fields.get(key), str) and fields[key].strip()):
            raise document.error(f"'{key}' is missing or is not text, and agents pass over such a skill.", key)
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", fields["name"], re.ASCII):
        raise document.error("a skill's name is at most 64 letters, digits and dashes.", "name")
    if len(fields["description"]) > _MAX_DESCRIPTION:
        raise document.error(
            f"some agents drop a skill whose description is over {_MAX_DESCRIPTION} characters.", "description"
        )
    is_hidden = hidden.within(folder)
    tree = freeze_folder(folder, blobs, lambda path: is_hidden(path) or path.endswith(("/.git", "/__pycache__")))
    # Some agents find no front matter behind a byte-order mark or CRLF.
    tree[_MANIFEST] = plain_file(blobs.write(text.encode()), len(text.encode()), executable=False)
    for name, entry in tree.items():
        if entry.kind == "link" and posixpath.normpath(
            posixpath.join(posixpath.dirname(name), entry.content)
        ).startswith(("/", "../")):
            raise InputError(
                f"{shown(folder / name)} links to a place outside the skill, which no sandbox has. Copy it in."
            )
    return Skill(
        name=str(fields["name"]),
        description=str(fields["description"]),
        files=store_tree({name: runnable(name, entry, blobs) for name, entry in tree.items()}, blobs),
        only_by_hand=str(fields.get("disable-model-invocation")).lower() == "true" or "paths" in fields,
    )
