"""HAR 1.2 entries. Names that start with an underscore are extensions, as the format allows."""

import base64
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from proveout import __version__
from proveout.ids import Digest


class Header(Struct, frozen=True):
    name: str
    value: str


class Body(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """A request's `postData` or a response's `content`, already decompressed."""

    mime_type: str
    size: int | None = None
    text: str | None = None
    encoding: str | None = None
    comment: str | None = None
    parts: list[Digest] | None = field(default=None, name="_parts")
    """In the blob store, a long `text` is replaced by the blobs that it is made of."""

    def decoded(self) -> str:
        if self.encoding == "base64":
            return base64.b64decode(self.text or "").decode(errors="replace")
        return self.text or ""


def body_of(content: bytes, mime_type: str, comment: str | None = None) -> Body:
    try:
        return Body(mime_type=mime_type, size=len(content), text=content.decode(), comment=comment)
    except UnicodeDecodeError:
        text = base64.b64encode(content).decode()
        return Body(mime_type=mime_type, size=len(content), text=text, encoding="base64", comment=comment)


class Request(Struct, kw_only=True, rename="camel"):
    method: str
    url: str
    http_version: str = "HTTP/1.1"
    cookies: list[Any] = []
    headers: list[Header] = []
    query_string: list[Header] = []
    post_data: Body | msgspec.UnsetType = msgspec.UNSET
    headers_size: int = -1
    body_size: int = -1

    @property
    def path(self) -> str:
        return urlsplit(self.url).path.rstrip("/")


class Response(Struct, kw_only=True, rename="camel"):
    status: int
    """0 if no answer came."""
    status_text: str = ""
    http_version: str = "HTTP/1.1"
    cookies: list[Any] = []
    headers: list[Header] = []
    content: Body
    redirect_url: str = field(default="", name="redirectURL")
    headers_size: int = -1
    body_size: int = -1

    def header(self, name: str) -> str | None:
        return next((header.value for header in self.headers if header.name.lower() == name), None)


class Timings(Struct, kw_only=True):
    """In milliseconds."""

    send: float = 0
    wait: float = 0
    receive: float = 0


class Entry(Struct, kw_only=True, rename="camel"):
    started_date_time: str
    time: float
    request: Request
    response: Response
    cache: dict[str, Any] = {}
    timings: Timings
    error: str | None = field(default=None, name="_error")
    """Why the exchange broke off."""
    client_left: bool = field(default=False, name="_clientLeft")
    refused: str | None = field(default=None, name="_refused")
    """Why the gateway sent the request nowhere."""


class Log(Struct, kw_only=True):
    version: str = "1.2"
    creator: dict[str, str] = field(default_factory=lambda: {"name": "proveout", "version": __version__})
    entries: list[Entry]


class Har(Struct):
    log: Log
