"""Criteria for people to look at. Each drawing takes them parents first."""

from collections.abc import Callable, Iterator, Sequence

from proveout.criteria import Criterion

_DEEPEST_INDENT = 30


def how_judged(criterion: Criterion) -> str:
    return ("check" if criterion.check else "model") + (", observed" if criterion.is_observation else "")


def _text(criteria: Sequence[Criterion]) -> Iterator[str]:
    """Each stands once, under its first parent."""
    children: dict[str | None, list[Criterion]] = {}
    for one in criteria:
        children.setdefault(next(iter(one.depends_on), None), []).append(one)
    pending = [(one, 0) for one in reversed(children.get(None, []))]
    while pending:
        one, depth = pending.pop()
        also = f" (also needs {', '.join(one.depends_on[1:])})" if one.depends_on[1:] else ""
        yield f"{'  ' * min(depth, _DEEPEST_INDENT)}{one.id}{also}"
        pending += ((child, depth + 1) for child in reversed(children.get(one.id, [])))


def _mermaid(criteria: Sequence[Criterion]) -> Iterator[str]:
    # Numbered, since an id such as `end` is one of Mermaid's own words.
    names = {one.id: f"n{number}" for number, one in enumerate(criteria)}
    yield "graph TD"
    for one in criteria:
        yield f'  {names[one.id]}["{one.id}"]'
        yield from (f"  {names[parent]} --> {names[one.id]}" for parent in one.depends_on)


def _dot(criteria: Sequence[Criterion]) -> Iterator[str]:
    yield "digraph criteria {"
    for one in criteria:
        yield f'  "{one.id}";'
        yield from (f'  "{parent}" -> "{one.id}";' for parent in one.depends_on)
    yield "}"


DRAWINGS: dict[str, Callable[[Sequence[Criterion]], Iterator[str]]] = {"text": _text, "mermaid": _mermaid, "dot": _dot}
