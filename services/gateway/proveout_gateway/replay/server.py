"""Serves each run its own playback of a recording."""

import asyncio
import json

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from proveout.events import Recording, ReplayDiffered
from proveout.ids import Digest, RunId
from proveout.profile import ProviderKind
from proveout.records import Records
from proveout.script import SCRIPTED_HEADER
from proveout.wire import har
from proveout.wire.extraction import format_of, read_entry
from proveout.wire.payloads import json_object, payloads
from proveout.wire.stored import load_entries
from proveout_gateway.bodies import decode_body
from proveout_gateway.loopback import LoopbackServer, event_stream, invalid_request, refusal
from proveout_gateway.model_route import as_base_url
from proveout_gateway.replay.playback import Playback, RecordedCall, Tape

_NO_ANSWER = "Proveout is replaying a recording, which has no answer to this request."


class ReplayServer(LoopbackServer):
    def __init__(self, records: Records) -> None:
        self._records = records
        self._recordings: dict[Digest, Tape] = {}
        self._playbacks: dict[str, Playback] = {}
        path = "/{run}/{path:path}"
        super().__init__([Route(path, self._answer, methods=["GET", "POST"]), WebSocketRoute(path, self._converse)])

    async def begin(self, run: RunId, recording: Recording, kind: ProviderKind) -> str:
        """The base URL for the run."""
        blobs = self._records.blobs
        if recording.entries not in self._recordings:
            entries = load_entries(blobs.read_value(recording.entries, list[Digest]), blobs)
            self._recordings[recording.entries] = await asyncio.to_thread(Tape.of, entries)
        self._playbacks[run] = Playback(run, self._recordings[recording.entries])
        return as_base_url(f"{self.url}/{run}", kind)

    async def end_turn(self, run: RunId) -> None:
        if run in self._playbacks:
            await self._report(self._playbacks[run].left_over())

    async def _report(self, difference: ReplayDiffered | None) -> None:
        if difference:
            await self._records.log.append(difference)  # The log keeps only a run's first.

    def forget(self, run: RunId) -> None:
        self._playbacks.pop(run, None)

    async def _recorded_for(self, run: str, entry: har.Entry) -> RecordedCall | None:
        # Redacted, as the recording was, or every secret would count as a difference.
        calls = read_entry(self._records.blobs.redactor.value(entry))
        if not calls or run not in self._playbacks:
            return None
        recorded, difference = self._playbacks[run].answer(calls[0])
        await self._report(difference)
        return recorded

    async def _answer(self, request: Request) -> Response:
        body = decode_body(await request.body(), request.headers.get("content-encoding", "")) or b""
        asked = har.Request(method=request.method, url=str(request.url), post_data=har.body_of(body, ""))
        if asked.path.endswith(("/count_tokens", ":countTokens")):
            return JSONResponse(dict.fromkeys(("input_tokens", "totalTokens"), len(body) // 4))
        if format_of(asked) is None and (playback := self._playbacks.get(request.path_params["run"])):
            response, difference = playback.answer_side_request(asked)
            await self._report(difference)
            return _as_recorded(response) if response else refusal(_NO_ANSWER)
        recorded = await self._recorded_for(request.path_params["run"], har.Entry(request=asked))
        if recorded is None:
            return refusal(_NO_ANSWER)
        streamed = json_object(body.decode(errors="replace")).get("stream")
        events = recorded.events or [event for event, _ in payloads(recorded.response.content.decoded())]
        if not streamed and "response" in events[-1]:
            answer: Response = JSONResponse(events[-1]["response"])
        else:
            answer = event_stream(events) if recorded.events else _as_recorded(recorded.response)
        if recorded.call.scripted:
            answer.headers[SCRIPTED_HEADER] = "true"
        return answer

    async def _converse(self, socket: WebSocket) -> None:
        await socket.accept()
        async for text in socket.iter_text():
            entry = har.Entry(
                request=har.Request(method="GET", url=str(socket.url)),
                response=har.Response(status=101),
                frames=[har.Frame(type="send", data=text)],
            )
            if recorded := await self._recorded_for(socket.path_params["run"], entry):
                events = recorded.events or [event for event, _ in payloads(recorded.response.content.decoded())]
            else:
                events = [invalid_request(_NO_ANSWER)]
            for event in events:
                await socket.send_text(json.dumps(event))


def _as_recorded(response: har.Response) -> Response:
    return Response(response.content.decoded(), media_type=response.content.mime_type)
