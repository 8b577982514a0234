"""Personas: four traits in a file, and a `traits.yaml` that says what each means."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from proveout.definitions.document import SUFFIXES, Document, FileModel, Text, shown
from proveout.errors import InputError, suggest
from proveout.judge_settings import Persona

FOLDER = "personas"
_TRAITS_FILE = "traits.yaml"


class PersonaFile(FileModel):
    personality: Text
    experience: Text
    verbosity: Text
    type: Text
    instructions: Text | None = None


class TraitsFile(FileModel):
    personality: dict[str, Text] = Field(default_factory=dict)
    experience: dict[str, Text] = Field(default_factory=dict)
    verbosity: dict[str, Text] = Field(default_factory=dict)
    type: dict[str, Text] = Field(default_factory=dict)


def load_persona(written: str, base: Path, folders: Sequence[Path], traits: Path | None = None) -> Persona:
    """`written` is a file under `base`, or a name in one of `folders`, the last of which is the built-in one."""
    path = base / written
    if not path.is_file():
        files = [file for folder in reversed(folders) for file in folder.iterdir() if file.suffix in SUFFIXES]
        if written not in (known := {file.stem: file for file in files}):
            raise InputError(f"there is no persona '{written}'. {suggest(written, known)}")
        path = known[written]
    file = (document := Document.load(path)).parse(PersonaFile)
    near = (folder / _TRAITS_FILE for folder in (path.parent, path.resolve().parent.parent))
    sources = [folders[-1].parent / _TRAITS_FILE, traits or next(filter(Path.is_file, near), None)]
    layers = [Document.load(source).parse(TraitsFile) for source in sources if source]
    chosen, texts = file.model_dump(exclude={"instructions"}), []
    for trait, value in chosen.items():
        meanings = {name: text for layer in layers for name, text in getattr(layer, trait).items()}
        if value not in meanings:
            where = shown(sources[-1]) if sources[-1] else f"a {_TRAITS_FILE} beside it or above its folder"
            raise document.error(f"{trait} '{value}' is not in {where}. {suggest(value, meanings)}", trait)
        texts.append(meanings[value].strip())
    return Persona(name=path.stem, traits=chosen, instructions="\n\n".join((*texts, file.instructions or "")).strip())
