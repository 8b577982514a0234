"""Keeping secrets out of all that is stored. Every replacement keeps the length, so no file or message breaks."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast
from urllib.parse import quote, quote_plus

from msgspec import Struct
from msgspec.structs import asdict, replace

MIN_SECRET_BYTES = 8
"""Anything shorter is a placeholder such as `none`, and blanking it would mangle ordinary text."""
CREDENTIAL_NAME = re.compile(
    r"""authori[sz]ation|authentication|cookie|api[-_]?key|secret|passw(or)?d|credential|signature|assertion|jwt
    |token$|session[-_]?(id)?$|(^|[-_])(key|sig|auth|pass|pwd)$|^code$""",
    re.IGNORECASE | re.VERBOSE,
)
# Characters that Go, Gson and .NET write as escapes.
_ESCAPED_IN_JSON = ("&<>", "&<>'=", "&<>'+\"`")


class Replacer:
    def __init__(self, replacements: Mapping[bytes, bytes] | None = None) -> None:
        self._replacements: dict[bytes, bytes] = {}
        self.update(replacements or {})
        self.hits = 0
        """How often something has been replaced."""

    def __bool__(self) -> bool:
        return bool(self._replacements)

    def update(self, replacements: Mapping[bytes, bytes]) -> None:
        # Longest first, or a secret that contains another would be left partly in view.
        merged = {**self._replacements, **replacements}
        self._replacements = dict(sorted(merged.items(), key=lambda pair: -len(pair[0])))

    def including(self, replacements: Mapping[bytes, bytes]) -> "Replacer":
        return Replacer({**self._replacements, **replacements})

    def whole(self, data: bytes) -> bytes:
        for old, new in self._replacements.items():
            if old in data:
                data = data.replace(old, new)
                self.hits += 1
        return data

    def unfinished_from(self, data: bytes) -> int:
        """Where the end of `data` could be the start of something to replace."""
        earliest = len(data)
        for old in self._replacements:
            start = data.find(old[:1], max(len(data) - len(old) + 1, 0), earliest)
            while start >= 0 and not old.startswith(data[start:]):
                start = data.find(old[:1], start + 1, earliest)
            earliest = start if start >= 0 else earliest
        return earliest

    def chunks(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        stream = ReplacingStream(self)
        yield from filter(None, (stream.feed(piece) for piece in pieces if piece))
        if rest := stream.feed(b""):
            yield rest


class ReplacingStream:
    """Replaces wherever the chunks happen to end, and holds back only what it must."""

    def __init__(self, replacer: Replacer) -> None:
        self._replacer = replacer
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """An empty chunk ends the stream."""
        data = self._replacer.whole(self._held + chunk)
        ready = self._replacer.unfinished_from(data) if chunk else len(data)
        self._held = data[ready:]
        return data[:ready]


class Redactor(Replacer):
    def __init__(self) -> None:
        super().__init__()
        self._learnt: set[str] = set()

    def learn(self, secret: str) -> None:
        """Cheap for a secret that is known already, as a key is at every call after its first."""
        raw = secret.encode(errors="replace")
        if len(raw) >= MIN_SECRET_BYTES and secret not in self._learnt:
            self._learnt.add(secret)
            self.update({form: b"*" * len(form) for form in _spellings(secret)})

    def value[T](self, value: T) -> T:
        """A copy with its text redacted. Field names and enums stay, whatever word a secret happens to be."""
        return cast(T, self._value(value)) if self else value

    def _value(self, value: Any) -> Any:
        if isinstance(value, Struct):
            return replace(value, **{name: self._value(item) for name, item in asdict(value).items()})
        if isinstance(value, dict):
            return {self._value(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self._value, value))
        if isinstance(value, str) and not hasattr(value, "_value_") and len(value) >= MIN_SECRET_BYTES:
            return self.whole(value.encode(errors="surrogatepass")).decode(errors="surrogatepass")
        return value


def _spellings(secret: str) -> set[bytes]:
    """As itself, and as it stands in JSON, in JSON within JSON, in a URL and anywhere within base64."""
    raw, in_json = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    texts = [in_json, in_json.replace("/", "\\/"), json.dumps(in_json)[1:-1], quote(raw, safe=""), quote(raw)]
    texts += (quote_plus(raw), re.sub("%..", lambda found: found[0].lower(), quote(raw, safe="")))
    for escaped in _ESCAPED_IN_JSON:
        for pattern in ("\\u%04x", "\\u%04X"):
            spelt = (pattern % ord(letter) if letter in escaped else json.dumps(letter)[1:-1] for letter in secret)
            texts.append("".join(spelt))
    forms = {raw, *(text.encode() for text in texts)}
    for shift in range(3):
        # Only the characters that depend on nothing but the secret.
        encoded = base64.b64encode(bytes(shift) + raw)
        forms.add(encoded[(shift * 8 + 5) // 6 : (shift + len(raw)) * 8 // 6])
    return forms
