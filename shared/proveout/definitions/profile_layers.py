"""A profile file with those that it extends."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from proveout.definitions.access_file import exported
from proveout.definitions.document import Document, shown
from proveout.definitions.environment import check_references
from proveout.definitions.profile_file import ProfileFile
from proveout.errors import InputError


class Layer(NamedTuple):
    document: Document
    file: ProfileFile


@dataclass(frozen=True)
class Layers:
    layers: tuple[Layer, ...]
    """Base first. Labels, files, env and secrets are merged key by key; any other key is replaced whole."""

    @classmethod
    def load(cls, path: Path) -> Self:
        seen: set[Path] = set()

        def visit(path: Path, above: tuple[Path, ...]) -> Iterator[Layer]:
            seen.add(path)
            file = (document := Document.load(path)).parse(ProfileFile)
            for written in file.extends:
                if (base := document.resolve(written, "extends")) in (*above, path):
                    raise document.error(f"{shown(base)} ends up extending itself.", "extends")
                # A base that two parents share comes once, before both, so that it undoes neither.
                if base not in seen:
                    yield from visit(base, (*above, path))
            yield Layer(document, file)

        layers, inherited = tuple(visit(path.resolve(), ())), list[str]()
        for document, file in layers:
            inherited += (*file.secrets, *exported(file.resources))
            check_references(document, file.env, inherited)
            inherited += file.env
        return cls(layers)

    def setter(self, key: str) -> Layer:
        return next((layer for layer in reversed(self.layers) if key in layer.file.model_fields_set), self.layers[-1])

    def get(self, key: str) -> Any:
        return getattr(self.setter(key).file, key)

    def merged(self, key: str) -> dict[str, Any]:
        return {name: value for layer in self.layers for name, value in getattr(layer.file, key).items()}

    def error(self, key: str, message: str, *within: str | int) -> InputError:
        return self.setter(key).document.error(message, key, *within)
