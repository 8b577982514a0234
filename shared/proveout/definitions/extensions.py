"""A VS Code extension's package, frozen."""

import json
import re
import zipfile
from pathlib import Path

from proveout.blobs import BlobStore
from proveout.definitions.document import MAX_BYTES, shown
from proveout.definitions.folders import freeze_path
from proveout.errors import InputError
from proveout.profile import Extension


def freeze_extension(path: Path, blobs: BlobStore) -> Extension:
    try:
        with zipfile.ZipFile(path) as package, package.open("extension/package.json") as file:
            manifest = json.loads(file.read(MAX_BYTES))
        name, version = f"{manifest['publisher']}.{manifest['name']}", str(manifest["version"])
        if not re.fullmatch(r"[\w-]+\.[\w.-]+", name):
            raise ValueError
    except (zipfile.BadZipFile, IsADirectoryError, KeyError, TypeError, ValueError):
        raise InputError(f"{shown(path)} is not a .vsix whose package.json has publisher, name and version") from None
    entry = freeze_path(path, name, blobs)[name]
    return Extension(id=name, version=version, package=entry.digest, size=entry.size)
