"""A frozen profile as plain data, for `profile show` and `profile diff`."""

import difflib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from proveout.blobs import BlobStore
from proveout.ids import Digest
from proveout.profile import Profile
from proveout.trees import Entry, load_tree
from proveout.variables import references

_DIFFED_BYTES = 1 << 18


class File(NamedTuple):
    digest: Digest
    size: int
    executable: bool = False


class Change(msgspec.Struct, omit_defaults=True):
    key: str
    before: Any
    after: Any
    diff: str | None = None
    """For a text file, in the unified form."""


def expanded(profile: Profile, blobs: BlobStore) -> dict[str, Any]:
    """With each stored folder spelt out, and lists of named things by name."""

    def files(tree: Digest | None) -> dict[str, File | str]:
        return {path: _described(entry) for path, entry in load_tree(tree, blobs).items() if entry.kind != "folder"}

    def single(digest: Digest) -> File:
        return File(digest, len(blobs.read(digest)))

    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(profile))
    del data["name"]
    data["order of env"] = any(map(references, profile.env.values())) and list(profile.env)
    data["files"] = files(profile.files)
    data["skills"] = {skill.name: files(skill.files) for skill in profile.skills}
    data["mcp_servers"] = {server.pop("name"): server for server in data.get("mcp_servers", ())}
    data["extensions"] = {
        one.id: {"version": one.version, "package": File(one.package, one.size)} for one in profile.extensions
    }
    data["agents_md"] = profile.agents_md and single(profile.agents_md)
    if profile.provider and profile.provider.script:
        data["provider"]["script"] = single(profile.provider.script)
    return {key: value for key, value in data.items() if value}


def plain(value: Any) -> Any:
    if isinstance(value, File):
        return f"sha256:{value.digest}{' (executable)' if value.executable else ''}"
    return {key: plain(item) for key, item in value.items()} if isinstance(value, dict) else value


def changes(before: Any, after: Any, blobs: BlobStore, key: str = "") -> Iterator[Change]:
    if isinstance(before or {}, dict) and isinstance(after or {}, dict) and (before or after):
        for name in {**(before or {}), **(after or {})}:
            yield from changes(
                (before or {}).get(name), (after or {}).get(name), blobs, f"{key}.{name}" if key else name
            )
    elif before != after:
        yield Change(key, plain(before), plain(after), _text_diff(before, after, blobs))


def as_text(value: Any) -> str:
    return "(none)" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _described(entry: Entry) -> File | str:
    return (
        File(entry.digest, entry.size, bool(entry.mode & 0o100)) if entry.kind == "file" else f"link to {entry.content}"
    )


def _text_diff(before: Any, after: Any, blobs: BlobStore) -> str | None:
    if not all(isinstance(side, File) and side.size <= _DIFFED_BYTES for side in (before, after)):
        return None
    old, new = (blobs.read(side.digest).decode(errors="replace") for side in (before, after))
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2))[2:]
    return None if "\0" in old + new else "\n".join(lines) or None
