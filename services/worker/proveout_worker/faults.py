"""Leaving a run early, because it can have no verdict."""

from proveout.verdicts import Fault, FaultKind


class FaultError(Exception):
    def __init__(self, kind: FaultKind, detail: str) -> None:
        super().__init__(detail)
        self.fault = Fault(kind, detail)
