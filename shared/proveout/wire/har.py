"""HAR 1.2 entries. Names that start with an underscore are extensions, as the format allows."""

import base64
import re
from typing import Any

import msgspec
from msgspec import Struct, field

from proveout import __version__
from proveout.ids import Digest


class Header(Struct, frozen=True):
    name: str
    value: str = ""


class Body(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """A request's `postData` or a response's `content`, already decompressed."""

    mime_type: str | None = None
    size: float | None = None
    text: str | None = None
    encoding: str | None = None
    comment: str | None = None
    parts: list[Digest] | None = field(default=None, name="_parts")
    """In the blob store, a long `text` is replaced by the blobs that it is made of."""

    def decoded(self) -> str:
        if self.encoding != "base64":
            return self.text or ""
        try:
            return base64.b64decode(self.text or "").decode(errors="replace")
        except ValueError:
            return ""


def body_of(content: bytes, mime_type: str, comment: str | None = None) -> Body:
    try:
        return Body(mime_type=mime_type, size=len(content), text=content.decode(), comment=comment)
    except UnicodeDecodeError:
        text = base64.b64encode(content).decode()
        return Body(mime_type=mime_type, size=len(content), text=text, encoding="base64", comment=comment)


class Request(Struct, kw_only=True, rename="camel"):
    method: str
    url: str
    http_version: str | None = "HTTP/1.1"
    cookies: Any = field(default_factory=list)
    headers: list[Header] = []
    query_string: Any = field(default_factory=list)
    post_data: Body | msgspec.UnsetType | None = msgspec.UNSET
    headers_size: Any = -1
    body_size: Any = -1

    @property
    def path(self) -> str:
        return re.sub(r"^[^/]*//[^/?#]*|[?#].*", "", self.url).rstrip("/")


class Response(Struct, kw_only=True, rename="camel"):
    status: int
    """0 if no answer came."""
    status_text: str | None = ""
    http_version: str | None = "HTTP/1.1"
    cookies: Any = field(default_factory=list)
    headers: list[Header] = []
    content: Body = field(default_factory=Body)
    redirect_url: str | None = field(default="", name="redirectURL")
    headers_size: Any = -1
    body_size: Any = -1

    def header(self, name: str) -> str | None:
        return next((header.value for header in self.headers if header.name.lower() == name), None)


class Timings(Struct, kw_only=True):
    """In milliseconds."""

    send: float | None = 0
    wait: float | None = 0
    receive: float | None = 0


class Frame(Struct, kw_only=True):
    """A WebSocket message, as Chrome and mitmproxy write it."""

    type: str
    """`send` or `receive`."""
    time: float = 0
    """In seconds since 1970."""
    opcode: int = 1
    data: str = ""
    """Base64 unless the opcode is 1."""


class Entry(Struct, kw_only=True, rename="camel"):
    started_date_time: str = ""
    time: float | None = 0
    request: Request
    response: Response = field(default_factory=lambda: Response(status=0))
    cache: Any = field(default_factory=dict)
    timings: Timings | None = None
    frames: list[Frame] | msgspec.UnsetType | None = field(default=msgspec.UNSET, name="_webSocketMessages")
    frame_parts: list[Digest] | msgspec.UnsetType = field(default=msgspec.UNSET, name="_webSocketParts")
    """In the blob store, the frames are replaced by the blobs that their JSON is made of."""
    arrivals: list[tuple[int, float]] = field(default_factory=list, name="_arrivals")
    """For the answer's first pieces: how many of its bytes had come, and after how many milliseconds."""
    error: str | None = field(default=None, name="_error")
    """Why the exchange broke off."""
    outside: bool = field(default=False, name="_outside")
    """It did not go to the profile's provider, and its bodies were not kept."""
    unsent: bool = field(default=False, name="_unsent")
    """It never reached the server."""
    client_left: bool = field(default=False, name="_clientLeft")
    refused: str | None = field(default=None, name="_refused")
    """Why the gateway sent the request nowhere."""
    injected: str | None = field(default=None, name="_injected")
    """How the gateway made the call fail on purpose."""


class Log(Struct, kw_only=True):
    version: str = "1.2"
    creator: dict[str, str] = field(default_factory=lambda: {"name": "proveout", "version": __version__})
    entries: list[Entry]


class Har(Struct):
    log: Log
