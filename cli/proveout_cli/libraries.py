"""The criteria and personas that a command can find by name."""

from pathlib import Path

import proveout_suites
from proveout.blobs import BlobStore
from proveout.criteria import Criterion
from proveout.definitions.criteria_graph import Libraries
from proveout.read_model import ReadModel

BUILT_IN = Path(proveout_suites.__file__).parent


def saved_criteria(model: ReadModel, blobs: BlobStore) -> list[Criterion]:
    saved = model.criteria()
    return blobs.read_value(saved.criteria, list[Criterion]) if saved else []


def libraries_of(model: ReadModel, blobs: BlobStore) -> Libraries:
    return Libraries(lambda: saved_criteria(model, blobs), BUILT_IN / "criteria")
