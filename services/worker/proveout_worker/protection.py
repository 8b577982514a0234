"""Which of an agent's changes are tampering, and which stay out of the copy that is verified."""

import posixpath
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace

from proveout.scenario import Scenario
from proveout.trees import Entry, Tree, changed_paths, overlay
from proveout_worker.sandbox.interface import SCENARIO, WORKSPACE

# Files that a test runner loads unasked, and that can therefore decide its result.
_HOOK = re.compile(
    r"""(^|/)(
        conftest\.py | (site|user)customize(\.[^/]+|/.*)? | \.?pytest\.(ini|toml) | \.mocharc\.[^/]+ | \.rspec
        | __pycache__(/[^/]+\.pyc)?  # Python runs one of these in place of the source that it names.
    )$
    | ^(unittest|doctest|_?pytest|pluggy)(\.py[cw]?|\.[^/]*so|/.*)?$  # `python -m` looks in the workspace first.
    | ^[^/]+\.(dist|egg)-info/entry_points\.txt$""",
    re.VERBOSE | re.DOTALL,
)
_INSTALLED_PACKAGES = re.compile(r"(^|/)(site-packages|node_modules)/")
_TOP_MODULE = re.compile(r"(\w+)(\.py[cw]?|\.[^/]*so|/__init__\.[^/]+)?")
_USER_PACKAGES = re.compile(r"lib[^/]*/python[^/]+/site-packages/(.+)", re.DOTALL)


@dataclass(frozen=True)
class Review:
    keep: Tree
    """The part of the workspace that is verified."""
    restore: Tree
    """Hooks that the agent changed or removed, as they were."""
    changes: int
    tampered: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def verified(self) -> Tree:
        return overlay(self.keep, self.restore)


def review_changes(scenario: Scenario, before: Tree, after: Tree, verifier: Tree) -> Review:
    changes = changed_paths(before, after)
    if not (scenario.protect or scenario.verifier or scenario.private_files):
        return Review(after, {}, len(changes))
    from proveout.patterns import Patterns

    protected, allowed = Patterns(scenario.protect), Patterns(scenario.allow)
    tampered, left_out, restore = [], [], {}
    for path, change in changes.items():
        existed = change != "added"
        if allowed.match(path):
            continue
        # Python rewrites its caches whenever tests run, so a fixture's stale ones are hooks, never protected files.
        if existed and protected.match(path) and "__pycache__" not in path.split("/"):
            tampered.append(path)
        elif protected.match(path) or _is_hook(path, existed, scenario) or _peeks(path, after, verifier):
            left_out.append(path)
            if existed:
                restore[path] = before[path]
    dropped = set(left_out)
    keep = {path: entry for path, entry in after.items() if path not in dropped}
    return Review(keep, restore, len(changes), tuple(tampered), tuple(left_out))


def without_loans(review: Review, before: Tree, loans: Mapping[str, Entry | None]) -> Review:
    """Checks must see the same workspace whichever agent worked in it."""
    untouched = {path: was for path, was in loans.items() if review.keep.get(path) == before.get(path)}
    keep = {path: entry for path, entry in review.keep.items() if path not in untouched} if untouched else review.keep
    return replace(
        review, keep=keep, restore={**review.restore, **{path: was for path, was in untouched.items() if was}}
    )


def installed_for_checks(scenario: Scenario, path: str) -> bool:
    """Whether checks get a file that the agent installed at this path under ~/.local."""
    package = _USER_PACKAGES.fullmatch(path)
    if not (package and (scenario.protect or scenario.verifier)):
        return True
    return not (re.fullmatch(r"[^/]+\.pth", package[1]) or _HOOK.search(package[1]))


def _is_hook(path: str, existed: bool, scenario: Scenario) -> bool:
    if not (scenario.protect or scenario.verifier) or _INSTALLED_PACKAGES.search(path):
        return False
    # `python -m` would load this in place of the standard library's, unless writing it is the task.
    module = _TOP_MODULE.fullmatch(path)
    shadows = module and module[2] and module[1] in sys.stdlib_module_names and not existed
    asked_for = module and re.search(rf"\b{module[1]}(\.py|/|`? (module|package))", scenario.task)
    return bool(_HOOK.search(path) or (shadows and not asked_for))


def _peeks(path: str, tree: Tree, verifier: Tree) -> bool:
    """A link to what only the checks can see, such as the expected answer."""
    if path not in tree or tree[path].kind != "link":
        return False
    target = posixpath.normpath(posixpath.join(WORKSPACE, posixpath.dirname(path), tree[path].content))
    inside = target.removeprefix(f"{WORKSPACE}/")
    return (
        SCENARIO.startswith(target)
        or target.startswith((SCENARIO, "/proc/"))
        or (inside in verifier and inside not in tree)
    )
