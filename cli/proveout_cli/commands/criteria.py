"""`proveout criteria`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from cyclopts import App, Parameter

from proveout.criteria import Criterion
from proveout.definitions.criteria_file import Defined, as_yaml, load_criteria
from proveout.definitions.criteria_graph import FOLDER, Libraries, find, folders_named, unknown, with_ancestors_in_order
from proveout.errors import InputError, suggest
from proveout.events import CriteriaSaved
from proveout.read_model import ReadModel
from proveout.records import Records
from proveout.text import one_line
from proveout_cli.connecting import read
from proveout_cli.criteria_view import DRAWINGS, how_judged
from proveout_cli.libraries import libraries_of
from proveout_cli.options import AsJson
from proveout_cli.redacting import key_ring
from proveout_cli.terminal import say, say_json, table, write_bytes, write_file

criteria = App(name="criteria", help="Keep a library of criteria, and look at it.")
Ids = Annotated[list[str] | None, Parameter(name="ID", help="Only these, with their ancestors.")]
Source = Annotated[
    str | None,
    Parameter(
        name="--from", help="A scenario, a file or folder of criteria, or 'built-in'. By default, the home's library."
    ),
]


@criteria.command(name="list")
def list_criteria(ids: Ids = None, /, *, source: Source = None, as_json: AsJson = False) -> None:
    """List criteria, parents first."""
    found = _gather(ids, source)
    if as_json:
        say_json({"criteria": _plain(found)})
    elif found:
        rows = [
            (
                one.id,
                how_judged(one),
                " ".join(one.gates),
                " ".join(one.depends_on),
                one_line(one.prompt or one.description or "", 70),
            )
            for one in found
        ]
        table(("Criterion", "Judged by", "Gates", "Depends on", "Text"), rows)
    else:
        say("The library is empty. 'proveout criteria import PATH' fills it. '--from built-in' lists the starter set.")


@criteria.command
def show(name: Annotated[str, Parameter(name="ID")], /, *, source: Source = None, as_json: AsJson = False) -> None:
    """Print the criterion that a scenario in this folder would get by that id."""
    found = _gather([name], source)
    wanted = next(one for one in found if one.id == name)
    if as_json:
        say_json(_plain([wanted])[0] | {"ancestors": [one.id for one in found if one is not wanted]})
    else:
        say(as_yaml([wanted]).removeprefix("---\n").rstrip())


@criteria.command
def graph(
    ids: Ids = None,
    /,
    *,
    source: Source = None,
    kind: Annotated[Literal["text", "mermaid", "dot"], Parameter(name="--format")] = "text",
    as_json: AsJson = False,
) -> None:
    """Draw what depends on what."""
    found = _gather(ids, source)
    if as_json:
        edges = [{"parent": parent, "child": one.id} for one in found for parent in one.depends_on]
        say_json({"nodes": [one.id for one in found], "edges": edges})
    else:
        say("\n".join(DRAWINGS[kind](found)))


@criteria.command
def export(
    ids: Ids = None,
    /,
    *,
    source: Source = None,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"), help="A file to write to.")] = None,
) -> None:
    """Write criteria as YAML that 'import' reads back without loss."""
    content = as_yaml(_gather(ids, source)).encode()
    write_file(output, content) if output else write_bytes(content)


@criteria.command(name="import")
def import_criteria(paths: Annotated[list[Path], Parameter(name="PATH")], /, *, as_json: AsJson = False) -> None:
    """Add files or folders of criteria to the home's library. An id that is there already is replaced."""
    if not (loaded := load_criteria(paths)):
        raise InputError(f"there is no criterion in {', '.join(map(str, paths))}.")
    before = _change(lambda library: {**library, **loaded})
    changes = {
        name: "added" if name not in before else "unchanged" if before[name].criterion == one.criterion else "replaced"
        for name, one in loaded.items()
    }
    by_change = {
        kind: [name for name in changes if changes[name] == kind] for kind in ("added", "replaced", "unchanged")
    }
    if as_json:
        say_json(by_change)
    else:
        say(", ".join(f"{len(names):,} {kind}" for kind, names in by_change.items()) + ".")


@criteria.command
def remove(ids: Annotated[list[str], Parameter(name="ID")], /) -> None:
    """Take criteria out of the home's library. Requests that used them keep their text."""

    def without(library: Mapping[str, Defined]) -> dict[str, Defined]:
        if odd := next((name for name in ids if name not in library), None):
            raise InputError(f"the library has no criterion '{odd}'. {suggest(odd, library)}")
        left = {name: one for name, one in library.items() if name not in ids}
        for name, one in left.items():
            if needed := set(one.criterion.depends_on).intersection(ids):
                raise InputError(f"'{name}' depends on '{min(needed)}'. Remove both, or neither.")
        return left

    _change(without)
    say(f"Removed {', '.join(ids)}.")


def _change(changed: Callable[[Mapping[str, Defined]], Mapping[str, Defined]]) -> Mapping[str, Defined]:
    """The library as it was. If another command changes it first, this starts again from that."""

    async def store(records: Records, _: ReadModel) -> Mapping[str, Defined]:
        key_ring(records)
        while True:
            model = await records.feed.current()
            libraries, saved = libraries_of(model, records.blobs), model.criteria()
            wanted = changed(libraries.home)
            ordered = with_ancestors_in_order(wanted.values(), libraries.shelves())
            digest = await records.blobs.put_value([one.criterion for one in ordered])
            event = CriteriaSaved(ordinal=saved.ordinal + 1 if saved else 1, criteria=digest)
            if (saved and saved.criteria == digest) or (await records.log.append(event)).ours:
                return libraries.home

    return read(store)


def _gather(ids: Sequence[str] | None, source: str | None) -> list[Criterion]:
    async def look(records: Records, model: ReadModel) -> list[Criterion]:
        libraries = libraries_of(model, records.blobs)
        listed = _listed_in(source, libraries) if source else libraries.home
        shelves = libraries.shelves(folders_named(FOLDER, Path.cwd()))
        shelves = [lambda: listed, *shelves] if source or not ids else shelves
        picked = {name: find(name, shelves) for name in ids or listed}
        if odd := next((name for name, found in picked.items() if found is None), None):
            raise InputError(unknown(odd, shelves))
        return [one.criterion for one in with_ancestors_in_order(filter(None, picked.values()), shelves)]

    return read(look)


def _listed_in(source: str, libraries: Libraries) -> Mapping[str, Defined]:
    from proveout.definitions.suite import find_scenarios, is_scenario

    if source == "built-in" and not os.path.exists(source):
        return libraries.folder(libraries.built_in)
    if not is_scenario(Path(source)):
        return load_criteria([Path(source)])
    with find_scenarios([source]) as (scenario,):
        return {one.criterion.id: one for one in scenario.with_criteria(libraries).chosen.defined}


def _plain(found: Sequence[Criterion]) -> list[dict[str, object]]:
    return [
        {"id": one.id, "prompt": None, "check": None, "depends_on": [], "gates": [], "kind": "gate"}
        | msgspec.to_builtins(one)
        for one in found
    ]
