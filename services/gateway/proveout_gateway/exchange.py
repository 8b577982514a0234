"""One request and its answer as they pass, and the HAR entry that they become."""

import asyncio
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from mitmproxy import http

from proveout.questions import LentKey
from proveout.redaction import CREDENTIAL_NAME, Redactor, Replacer, ReplacingStream
from proveout.wire.har import Body, Entry, Header, Request, Response, Timings, body_of
from proveout_gateway.bodies import BodyDecoder

REDACTED = "[redacted]"
_TIMED_PIECES = 64
_ERROR_BYTES = 4096


@dataclass(eq=False)
class Exchange:
    number: int
    flow: http.HTTPFlow
    redactor: Redactor
    response: http.Response | None = None
    """As it came, even if the agent is given another."""
    to_model: bool = False
    key: LentKey | None = None
    outgoing: Replacer | None = None
    """Stand-ins to secrets, where the host is entitled to them."""
    incoming: Replacer | None = None
    """What the agent must not be shown. None for a host that was given nothing secret."""
    sent: bool = False
    refused: str | None = None
    injected: str | None = None
    cut_after_bytes: int | None = None
    error: str | None = None
    client_left: bool = False
    done: asyncio.Event = field(default_factory=asyncio.Event)
    withheld: bool = False
    """The rest of the answer is not for the agent's eyes."""
    _answer: BodyDecoder | None = None
    _arrivals: list[tuple[int, float]] = field(default_factory=list)
    _stream: ReplacingStream | None = None
    _passed_bytes: int = 0

    def pass_on(self, chunk: bytes) -> list[bytes]:
        """For each piece of a streamed answer. A list, since mitmproxy sends an empty piece as the stream's end."""
        if self.to_model and chunk and self.response:
            self._note(chunk, self.response)
        if self.withheld:
            return []
        self._stream = self._stream or ReplacingStream(self.incoming or Replacer())
        ready = self.within_cut(self._stream.feed(chunk))
        return [ready] if ready else []

    def _note(self, chunk: bytes, response: http.Response) -> None:
        encoding = response.headers.get("content-encoding", "")
        answer = self._answer = self._answer or BodyDecoder(encoding)
        before = len(answer.plain)
        answer.feed(chunk)
        if len(self._arrivals) < _TIMED_PIECES:
            self._arrivals.append((len(answer.plain), time.time()))
        if encoding and self.key:
            # An error can follow HTTP 200, and a key cannot be blanked inside compressed bytes.
            newest = answer.plain[max(before - _ERROR_BYTES, 0) :]
            self.withheld |= b'error"' in newest and self.key.value.encode() in newest

    def within_cut(self, data: bytes) -> bytes:
        """The rest of a cut answer is still read, because the provider charges for it."""
        if self.cut_after_bytes is None:
            return data
        room, self._passed_bytes = max(self.cut_after_bytes - self._passed_bytes, 0), self._passed_bytes + len(data)
        if len(data) > room:
            self.injected = f"the scenario cut this answer after {self.cut_after_bytes} bytes"
        return data[:room]

    def request_entry(self) -> Request:
        request = self.flow.request
        url = _without_credentials(_text(request.url.encode(errors="replace")))
        recorded = Request(
            method=_text(request.data.method),
            url=url,
            http_version=request.http_version,
            headers=_headers(request.headers.fields),
            query_string=[Header(*pair) for pair in parse_qsl(url.partition("?")[2], keep_blank_values=True)],
        )
        if self.to_model and request.raw_content:
            recorded.post_data = self._body(request, None)
        return recorded

    def entry(self, ended_at: float) -> Entry:
        """With every secret blanked."""
        response, began = self.response, self.flow.request.timestamp_start
        first_byte = response.timestamp_start if response else ended_at
        entry = Entry(
            started_date_time=datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds"),
            time=_milliseconds(ended_at - began),
            request=self.request_entry(),
            response=Response(status=0, content=Body(mime_type="", size=0)),
            timings=Timings(wait=_milliseconds(first_byte - began), receive=_milliseconds(ended_at - first_byte)),
            error=self.error and _text(self.error.encode(errors="replace")),
            unsent=not self.sent,
            client_left=self.client_left,
            refused=self.refused,
            injected=self.injected,
            outside=not self.to_model,
        )
        if response:
            entry.response = Response(
                status=response.status_code,
                status_text=_text(response.data.reason),
                http_version=response.http_version,
                headers=_headers(response.headers.fields),
                content=self._body(response, self._answer),
            )
            entry.arrivals = [(size, _milliseconds(at - began)) for size, at in self._arrivals]
        return self.redactor.value(entry)

    def _body(self, message: http.Message, streamed: BodyDecoder | None) -> Body:
        mime_type = _text(message.headers.get("content-type", "").encode(errors="replace"))
        if not self.to_model:
            return Body(mime_type=mime_type, size=-1, comment="only model traffic is kept")
        if (decoder := streamed) is None:
            decoder = BodyDecoder(message.headers.get("content-encoding", ""))
            decoder.feed(message.raw_content or b"")
        if decoder.failed and not decoder.plain:
            # Stored as it came, it could hide a secret.
            return Body(mime_type=mime_type, size=-1, comment="its content-encoding could not be undone")
        return body_of(self.redactor.whole(bytes(decoder.plain)), mime_type)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _headers(fields: Iterable[tuple[bytes, bytes]]) -> list[Header]:
    pairs = ((_text(name), _without_credentials(_text(value))) for name, value in fields)
    return [Header(name, REDACTED if CREDENTIAL_NAME.search(name) else value) for name, value in pairs]


def _milliseconds(seconds: float) -> float:
    return round(max(seconds, 0) * 1000, 3)


def _without_credentials(url: str) -> str:
    def redact(found: re.Match[str]) -> str:
        return f"{found[1]}=redacted" if CREDENTIAL_NAME.search(found[1]) else found[0]

    return re.sub(r"(?<=[?&])([^=&#?]+)=[^&#]*", redact, url)
