"""Leaving a run early, because it can have no verdict."""

from proveout.errors import describe
from proveout.text import one_line
from proveout.trees import TreeTooLargeError
from proveout.verdicts import Fault, FaultKind
from proveout_worker.sandbox.interface import SandboxError


class FaultError(Exception):
    def __init__(self, kind: FaultKind, detail: str) -> None:
        super().__init__(detail)
        self.fault = Fault(kind, detail)


class CancelledByCapError(Exception):
    """The gateway held back a call, so the work or its judging is not whole, and must not be graded."""


def as_fault(error: Exception) -> Fault:
    match error:
        case FaultError():
            return error.fault
        case SandboxError():
            return Fault(FaultKind.SANDBOX, str(error))
        case TreeTooLargeError():
            return Fault(FaultKind.INTERNAL, f"the workspace cannot be stored: {error}")
        case _:
            return Fault(FaultKind.INTERNAL, one_line(describe(error), 1000))
