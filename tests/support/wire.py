"""HAR entries written by hand."""

import json

from proveout.wire.har import Entry, Frame, Request, Response, Timings, body_of

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
GEMINI = "/v1beta/models/m:streamGenerateContent?alt=sse"


def sse(*events):
    return "".join(f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n" for event in events)


def entry(path, answer, request=None, status=200, **more):
    request = {"model": "m", "messages": []} if request is None else request
    return Entry(
        started_date_time="2027-01-01T00:00:00+00:00",
        time=1,
        request=Request(
            method="POST", url=f"https://a.example{path}", post_data=body_of(json.dumps(request).encode(), "")
        ),
        response=Response(
            status=status, content=body_of((answer if isinstance(answer, str) else json.dumps(answer)).encode(), "")
        ),
        timings=Timings(),
        **more,
    )


def socket_entry(*messages):
    """One message a second."""
    frames = [
        Frame(type="send" if message["type"] == "response.create" else "receive", time=second, data=json.dumps(message))
        for second, message in enumerate(messages, start=1)
    ]
    return Entry(
        request=Request(method="GET", url=f"wss://a.example{RESPONSES}"), response=Response(status=101), frames=frames
    )
