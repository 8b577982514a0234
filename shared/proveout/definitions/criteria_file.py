"""Criteria as people write them, Scope's files included."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from proveout.criteria import ALL_GATES, GATES, Criterion
from proveout.definitions.check_file import CheckFile
from proveout.definitions.document import SUFFIXES, Document, FileModel, Text, one_or_many, shown
from proveout.errors import InputError, suggest

MAX_CRITERIA = 5000
ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
_CAMEL_CASE = {"dependsOn": "depends_on", "taxonomyElementId": "taxonomy_element_id"}


def _id(text: str) -> str:
    if not ID.fullmatch(text := text.strip()):
        raise ValueError("an id is at most 100 letters, digits, '_', '-' and '.'")
    return text


def _gate_names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _gate(name: str) -> str:
    if name not in (*GATES, ALL_GATES, "*"):
        raise ValueError(f"there is no gate '{name}'. {suggest(name, GATES)}")
    return ALL_GATES if name == "*" else name


CriterionId = Annotated[str, AfterValidator(_id)]
Prose = Annotated[Text, Field(max_length=20_000), AfterValidator(str.strip)]


class CriterionFile(FileModel):
    id: CriterionId | None = None
    prompt: Prose | None = None
    check: CheckFile | None = None
    depends_on: Annotated[list[CriterionId], BeforeValidator(one_or_many)] = Field(default_factory=list)
    gates: Annotated[list[Annotated[str, AfterValidator(_gate)]], BeforeValidator(_gate_names)] = Field(
        default_factory=list
    )
    kind: Literal["gate", "observation"] = "gate"
    feedback: Prose | None = None
    about_reply: bool = False
    description: str | None = None
    subject: Literal["run", "iteration"] | None = None
    taxonomy_element_id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_snake_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if len(data) == 1 and " " in next(iter(data)):
            raise ValueError("put quotes around a sentence that holds ': '")
        renamed = {_CAMEL_CASE[key]: value for key, value in data.items() if key in _CAMEL_CASE}
        return renamed | {key: value for key, value in data.items() if key not in _CAMEL_CASE}

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not (self.prompt or self.check):
            raise ValueError("add 'prompt', 'check' or both")
        return self


class Defined(NamedTuple):
    criterion: Criterion
    source: Document | str
    """Its place in a file, or the name of a library."""

    @property
    def origin(self) -> str:
        return self.source if isinstance(self.source, str) else self.source.where()

    def error(self, message: str, *location: str | int) -> InputError:
        if isinstance(self.source, str):
            return InputError(f"{self.source}: {message}")
        return self.source.error(message, *location)


def define(entry: Document, default_id: str | None = None) -> Defined:
    file = entry.parse(CriterionFile)
    if not (name := file.id or default_id):
        raise entry.error("'id' is missing.")
    plain = file.model_dump(exclude={"id", "check", "depends_on", "gates"})
    criterion = Criterion(
        id=name,
        check=file.check.frozen() if file.check else None,
        depends_on=tuple(dict.fromkeys(file.depends_on)),
        gates=tuple(dict.fromkeys(file.gates)),
        **plain,
    )
    return Defined(criterion, entry)


def load_criteria(paths: Iterable[Path]) -> dict[str, Defined]:
    """Files, and the files in folders. Each holds one criterion, a list, or several documents."""
    found: dict[str, Defined] = {}
    for entry in (entry for path in paths for entry in _entries(path)):
        add_once(found, define(entry))
    return found


def add_once(found: dict[str, Defined], defined: Defined) -> None:
    name = defined.criterion.id
    if (other := found.setdefault(name, defined)).criterion != defined.criterion:
        raise defined.error(f"the id '{name}' is also that of another criterion, at {other.origin}.", "id")
    if len(found) > MAX_CRITERIA:
        raise defined.error(f"there are more than {MAX_CRITERIA:,} criteria.")


def _entries(path: Path) -> Iterator[Document]:
    if not path.exists():
        raise InputError(f"{shown(path)}: no such file or folder.")
    listed = (file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != ".")
    for file in sorted(listed) if path.is_dir() else [path]:
        whole = Document.load(file, several=True)
        for document in map(whole.part, range(len(whole.data))):
            if isinstance(document.data, dict) and list(document.data) == ["criteria"]:
                document = document.part("criteria")
            yield from map(document.part, range(len(document.data))) if isinstance(document.data, list) else [document]


def as_yaml(criteria: Iterable[Criterion]) -> str:
    """One document each, which `load_criteria` reads back to the very same."""

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def text(dumper: Dumper, value: str) -> yaml.Node:
        # Bare, `1e3` would come back as a number.
        bare = re.fullmatch(r"[^\W\d][^\x85\u2028\u2029]*", value) and value not in ("NaN", "Infinity")
        return dumper.represent_scalar(
            "tag:yaml.org,2002:str", value, ("|" if "\n" in value else None) if bare else '"'
        )

    Dumper.add_representer(str, text)
    plain = (msgspec.json.decode(msgspec.json.encode(criterion)) for criterion in criteria)
    return yaml.dump_all(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1000, explicit_start=True)
