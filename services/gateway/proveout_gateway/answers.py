"""Answers on their way back to the agent: streamed where they can be, and never with a secret in them."""

from mitmproxy import http

from proveout_gateway.bodies import decode_body
from proveout_gateway.exchange import Exchange


def prepare_answer(exchange: Exchange, answer: http.Response) -> None:
    """As soon as the headers are there."""
    if exchange.incoming is None:
        answer.stream = not exchange.refused
        return
    clean = exchange.incoming.whole
    answer.headers.fields = tuple((name, clean(value)) for name, value in answer.headers.fields)
    answer.data.reason = clean(answer.data.reason)
    # An error is held whole, since it may both repeat the key and be compressed.
    may_hide_a_secret = answer.status_code >= 300 if exchange.to_model else "content-encoding" in answer.headers
    answer.stream = False if may_hide_a_secret else exchange.pass_on


def clean_held_answer(exchange: Exchange, answer: http.Response) -> None:
    if exchange.incoming and answer.raw_content:
        plain = decode_body(answer.raw_content, answer.headers.get("content-encoding", ""))
        cleaned = (
            b"Proveout could not read this body to check it for secrets."
            if plain is None
            else exchange.incoming.whole(plain)
        )
        if cleaned != plain:
            answer.headers.pop("content-encoding", None)
            answer.content = cleaned
