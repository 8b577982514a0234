"""One request and its answer as they pass, and the HAR entry that they become."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from mitmproxy import http

from proveout.wire.har import Body, Entry, Header, Request, Response, Timings, body_of
from proveout_gateway.bodies import MAX_BODY_BYTES, decode_body
from proveout_gateway.scrubbing import Scrubber

REDACTED = "[redacted]"
_CREDENTIAL = r"authorization|cookie|api[-_]?key|secret|passw(or)?d|credential|signature|(^|[-_])(key|token|sig|auth)$"
_CREDENTIAL_NAME = re.compile(_CREDENTIAL, re.IGNORECASE)


@dataclass
class Exchange:
    flow: http.HTTPFlow
    keeps_bodies: bool = False
    scrubber: Scrubber = field(default_factory=lambda: Scrubber(b""))
    refused: str | None = None
    error: str | None = None
    client_left: bool = False
    _answer: bytearray = field(default_factory=bytearray)
    _first_byte_at: float | None = None

    def pass_on(self, chunk: bytes) -> list[bytes]:
        """For each piece of a streamed answer. A list, since mitmproxy sends an empty piece as the stream's end."""
        self._first_byte_at = self._first_byte_at or time.time()
        if len(self._answer) < MAX_BODY_BYTES:
            self._answer += chunk
        return [ready] if (ready := self.scrubber.feed(chunk)) else []

    def entry(self, ended_at: float) -> Entry:
        request, response = self.flow.request, self.flow.response
        began = request.timestamp_start
        first_byte = self._first_byte_at or (response.timestamp_start if response else ended_at)
        url = _without_credentials(self._clean(request.url.encode(errors="replace")))
        recorded = Request(
            method=self._clean(request.data.method),
            url=url,
            http_version=request.http_version,
            headers=self._headers(request.headers.fields),
            query_string=[Header(*pair) for pair in parse_qsl(urlsplit(url).query, keep_blank_values=True)],
        )
        if self.keeps_bodies and request.raw_content:
            recorded.post_data = self._body(request, request.raw_content)
        answer = Response(status=0, content=Body(mime_type="", size=0))
        if response:
            answer = Response(
                status=response.status_code,
                status_text=self._clean(response.data.reason),
                http_version=response.http_version,
                headers=self._headers(response.headers.fields),
                content=self._body(response, bytes(self._answer) or response.raw_content or b""),
            )
        return Entry(
            started_date_time=datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds"),
            time=_milliseconds(ended_at - began),
            request=recorded,
            response=answer,
            timings=Timings(wait=_milliseconds(first_byte - began), receive=_milliseconds(ended_at - first_byte)),
            error=self.error and self._clean(self.error.encode(errors="replace")),
            client_left=self.client_left,
            refused=self.refused,
        )

    def _clean(self, data: bytes) -> str:
        return self.scrubber.whole(data).decode(errors="replace")

    def _headers(self, fields: Iterable[tuple[bytes, bytes]]) -> list[Header]:
        pairs = ((self._clean(name), self._clean(value)) for name, value in fields)
        return [Header(name, REDACTED if _CREDENTIAL_NAME.search(name) else value) for name, value in pairs]

    def _body(self, message: http.Message, sent: bytes) -> Body:
        mime_type = self._clean(message.headers.get("content-type", "").encode(errors="replace"))
        if not self.keeps_bodies:
            return Body(mime_type=mime_type, size=-1, comment="only model traffic is kept")
        plain = decode_body(sent, message.headers.get("content-encoding", ""))
        if plain is None:
            # Stored as it came, it could hide a secret.
            return Body(mime_type=mime_type, size=len(sent), comment="its content-encoding could not be undone")
        return body_of(self.scrubber.whole(plain), mime_type)


def _milliseconds(seconds: float) -> float:
    return round(max(seconds, 0) * 1000, 3)


def _without_credentials(url: str) -> str:
    def redact(found: re.Match[str]) -> str:
        return f"{found[1]}=redacted" if _CREDENTIAL_NAME.search(found[1]) else found[0]

    return re.sub(r"(?<=[?&])([^=&#]+)=[^&#]*", redact, url)
