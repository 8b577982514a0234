"""What a check expects of a text: a file's, a command's output, or the body of an answer."""

import json
import re
import reprlib
from collections.abc import Callable
from datetime import date, time
from typing import Any, NamedTuple

from msgspec import UNSET

from proveout.criteria import Check
from proveout.matching import matches
from proveout.text import one_line

_WITH_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*\.json|\.?devcontainer\.json|\.vscode/[^/]+)$|\.json[c5]$")


class Miss(NamedTuple):
    """Each goes on from the name of the text."""

    reason: str
    seen: str
    """For the agent. It leaves out what was expected, which may be the answer."""
    is_unreadable: bool = False


def find_miss(check: Check, text: str, name: str = "") -> Miss | None:
    """`name` is a file's, and says which format it has. Anything else is JSON."""
    place, value = "", None
    if check.at or isinstance(check.equals, dict | list):
        kind, parse = _parser(name)
        try:
            value = parse(text)
        except (ValueError, RecursionError) as error:
            said = f"is not valid {kind} ({one_line(str(error), 160)})"
            return Miss(said, said, is_unreadable=True)
        if check.at and (value := _dig(value, check.at.split("."))) is UNSET:
            return Miss(f"has nothing at {check.at}", f"has nothing at {check.at}")
        value = value.isoformat() if isinstance(value, date | time) else value
        place = f" at {check.at}" if check.at else ""
        if check.equals is not UNSET and not _same(value, check.equals):
            seen = f"has {reprlib.repr(value)}{place}"
            return Miss(f"{seen}, not {reprlib.repr(check.equals)}", f"{seen}, which is not right")
        text = value if isinstance(value, str) else _texts_in(value) if check.contains or check.matches else ""
    elif check.equals is not UNSET and text.strip() != str(check.equals).strip():
        seen = f"is '{one_line(text, 120)}'"
        return Miss(f"{seen}, not '{one_line(str(check.equals), 120)}'", f"{seen}, which is not right")
    vague = f"does not have what I asked for{place}"
    if lacking := next((part for part in check.contains if part not in text), None):
        return Miss(f"does not contain '{one_line(lacking, 120)}'{place}", vague)
    if check.matches and not matches(check.matches, text):
        return Miss(f"does not match /{one_line(check.matches, 120)}/{place}", vague)
    return None


def _parser(name: str) -> tuple[str, Callable[[str], Any]]:
    if name.lower().endswith((".yaml", ".yml")):
        return "YAML", _yaml
    if name.lower().endswith(".toml"):
        import tomllib

        return "TOML", tomllib.loads
    if _WITH_COMMENTS.search(name):
        import json5

        return "JSON", json5.loads
    return "JSON", json.loads


def _yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """In Python, since libyaml would overflow the process's stack on a file that nests deep enough."""

    def untagged(loader: Loader, _: str, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return loader.construct_mapping(node)
        return loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else node.value

    def boolean(_: Loader, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def number(loader: Loader, node: yaml.ScalarNode) -> Any:
        return node.value if ":" in node.value else loader.construct_yaml_int(node)

    # As YAML 1.2 reads them: a workflow's `on` is a word, `2222:22` is text, and CloudFormation's `!Ref` is no error.
    Loader.add_multi_constructor("!", untagged)
    Loader.add_constructor("tag:yaml.org,2002:int", number)
    Loader.add_constructor("tag:yaml.org,2002:bool", boolean)
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        documents = [document for document in yaml.load_all(text, Loader) if document is not None]
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    return documents[0] if len(documents) == 1 else documents


def _dig(value: Any, path: list[str]) -> Any:
    """A key may itself hold dots, as `dependencies.socket.io` does."""
    if not path:
        return value
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", path[0]) and -len(value) <= int(path[0]) < len(value):
        return _dig(value[int(path[0])], path[1:])
    by_text = {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}
    for length in range(1, len(path) + 1):
        if (key := ".".join(path[:length])) in by_text and (found := _dig(by_text[key], path[length:])) is not UNSET:
            return found
    return UNSET


def _same(value: Any, expected: Any) -> bool:
    """Unlike `==`, it tells true from 1."""
    if isinstance(expected, dict):
        by_text = {str(key): item for key, item in value.items()} if isinstance(value, dict) else None
        return (
            by_text is not None
            and by_text.keys() == expected.keys()
            and all(_same(by_text[key], item) for key, item in expected.items())
        )
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(_same, value, expected))
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


def _texts_in(value: Any) -> str:
    """Every key and scalar, a line each. YAML's aliases can make a small file endless, so each part comes once."""
    lines, seen, pending = [], set(), [value]
    for item in pending:
        if not isinstance(item, dict | list):
            lines.append(item if isinstance(item, str) else json.dumps(item, default=str))
        elif id(item) not in seen:
            seen.add(id(item))
            pending += [*item, *item.values()] if isinstance(item, dict) else item
    return "\n".join(lines)
