"""Which of an agent's changes are tampering, and which stay out of the copy that is verified."""

import re
from dataclasses import dataclass

from proveout.scenario import Scenario
from proveout.trees import Tree, changed_paths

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


@dataclass(frozen=True)
class Review:
    keep: Tree
    """The part of the workspace that is verified."""
    restore: Tree
    """Hooks that the agent changed or removed, as they were."""
    tampered: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


def review_changes(scenario: Scenario, before: Tree, after: Tree) -> Review:
    if not (scenario.protect or scenario.verifier):
        return Review(after, {})
    from proveout.patterns import Patterns

    protected, allowed = Patterns(scenario.protect), Patterns(scenario.allow)
    tampered, left_out, restore = [], [], {}
    for path, change in changed_paths(before, after).items():
        existed = change != "added"
        if allowed.match(path):
            continue
        # Python rewrites its caches whenever tests run, so a fixture's stale ones are hooks, never protected files.
        if existed and protected.match(path) and "__pycache__" not in path.split("/"):
            tampered.append(path)
        elif protected.match(path) or (_HOOK.search(path) and not _INSTALLED_PACKAGES.search(path)):
            left_out.append(path)
            if existed:
                restore[path] = before[path]
    dropped = set(left_out)
    keep = {path: entry for path, entry in after.items() if path not in dropped}
    return Review(keep, restore, tuple(tampered), tuple(left_out))
