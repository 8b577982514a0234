"""One HTTP request, as JSON on standard input. Prints the answer, or why there is none, as JSON."""

import http.client
import json
import sys
import urllib.error
import urllib.request
from typing import Any

_BODY_BYTES = 1 << 20
_BY_THE_GATEWAY = "Proveout refused"


class _StayPut(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


def _ask(asked: dict[str, Any]) -> dict[str, Any]:
    body = None if asked["body"] is None else asked["body"].encode()
    request = urllib.request.Request(asked["url"], body, asked["headers"], method=asked["method"])
    opener = urllib.request.build_opener(*(() if asked["follow"] else (_StayPut,)))
    try:
        answer = opener.open(request, timeout=asked["seconds"])
    except urllib.error.HTTPError as error:
        answer = error
    if answer.status == 403 and str(answer.reason).startswith(_BY_THE_GATEWAY):
        return {"refused": str(answer.reason)}
    read = answer.read(_BODY_BYTES)
    return {"status": answer.status, "body": read.decode("utf-8-sig", "replace"), "cut": len(read) == _BODY_BYTES}


def main() -> int:
    try:
        result = _ask(json.load(sys.stdin))
    except (ValueError, http.client.InvalidURL) as error:
        result = {"refused": str(error)}
    except (OSError, http.client.HTTPException) as error:
        said = str(getattr(error, "reason", error))
        result = {"refused" if f"403 {_BY_THE_GATEWAY}" in said else "error": said}
    print(json.dumps(result, ensure_ascii=False))
    return 0
