"""The words in which results are told."""

from enum import StrEnum

from msgspec import Struct


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    CANCELLED = "cancelled"


class Verdict(StrEnum):
    """Of a check or a gate."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERROR = "error"


class Cause(StrEnum):
    HARNESS = "harness"
    ENVIRONMENT = "environment"
    PRODUCT_BUG = "product_bug"
    TIME_BOUND = "time_bound"
    VERIFICATION_STRICTNESS = "verification_strictness"
    CAPABILITY_GAP = "capability_gap"


class Flag(StrEnum):
    TIMED_OUT = "timed_out"
    TAMPERED = "tampered"
    FALSE_COMPLETION = "false_completion"
    USAGE_INCOMPLETE = "usage_incomplete"


class FaultKind(StrEnum):
    INTERNAL = "internal"
    LOST = "lost"
    TAMPERING = "tampering"
    SANDBOX = "sandbox"
    SETUP = "setup"
    PROVIDER = "provider"
    VERIFIER = "verifier"


class Fault(Struct, frozen=True):
    """Why a run has no verdict that can be trusted."""

    kind: FaultKind
    detail: str


FIRST_GATE = "select"
"""The gate of a scenario that configures none."""
