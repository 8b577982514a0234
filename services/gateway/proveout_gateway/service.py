"""Opens and closes sessions, and takes the connections that workers relay."""

import asyncio
import importlib
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from proveout.errors import ProveoutError
from proveout.events import RunFinished
from proveout.ids import Digest, RunId, new_id
from proveout.profile import Provider, origin_of
from proveout.questions import CaptureHar, LendKey, OpenSession, Session, ask
from proveout.records import Records
from proveout.script import Script
from proveout.service import Service
from proveout_gateway.policy import ALLOW_SETTING, NetworkPolicy, parse_allowed_hosts
from proveout_gateway.recorder import Recorder
from proveout_gateway.routing import Router
from proveout_gateway.session import ModelAccess, RunSession

if TYPE_CHECKING:
    from proveout_gateway.engine import Engine
    from proveout_gateway.scripted.server import ScriptedServer

_HOST = "127.0.0.1"
_PASSWORD_SECONDS = 30


class Gateway:
    def __init__(self, service: Service, records: Records, environment: Mapping[str, str]) -> None:
        self._service = service
        self._records = records
        self._environment = environment
        self._counted_as_public = parse_allowed_hosts(environment.get(ALLOW_SETTING, ""))
        self._router = Router(environment)
        self._instance = new_id()
        self._by_run: dict[RunId, RunSession] = {}
        self._by_password: dict[bytes, RunSession] = {}
        self._engine: asyncio.Task[Engine] | None = None
        self._scripted: dict[Digest, asyncio.Task[ScriptedServer]] = {}
        service.answer(OpenSession.subject(records.log.owner), OpenSession, self._open)
        service.answer(CaptureHar.subject(self._instance), CaptureHar, self._capture)
        records.feed.listen(RunFinished, lambda event: self._close(event.run))

    async def __aenter__(self) -> "Gateway":
        self._listener = await asyncio.start_server(self._serve, _HOST, 0, backlog=1024)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        for run in list(self._by_run):
            self._close(run)
        await self._service.finish()
        for server in self._scripted.values():
            await (await server).stop()

    async def _open(self, question: OpenSession) -> Session:
        order = await self._records.order(question.run)
        provider = order.profile.provider
        if provider:
            await self._load_engine()  # Now, and not on the agent's clock.
        session = RunSession(
            NetworkPolicy.of(order.scenario.network, self._counted_as_public),
            await self._model_access(provider) if provider else None,
            Recorder(question.run, self._records),
        )
        if self._records.feed.has_ended(question.run):
            raise ProveoutError("the run has ended")
        self._by_run[question.run] = self._by_password[session.password.encode()] = session
        port = self._listener.sockets[0].getsockname()[1]
        return Session(instance=self._instance, host=_HOST, port=port, password=session.password, token=session.token)

    async def _model_access(self, provider: Provider) -> ModelAccess:
        if provider.script:
            if provider.script not in self._scripted:
                from proveout_gateway.scripted.server import ScriptedServer

                script = self._records.blobs.read_value(provider.script, Script)
                self._scripted[provider.script] = asyncio.create_task(ScriptedServer.start(script))
            return ModelAccess(provider.kind, (await self._scripted[provider.script]).base_url(provider.kind), None)
        log, base_url, key = self._records.log, provider.base_url or "", None
        if provider.key_env:
            key = await ask(log.client, LendKey.subject(log.owner), LendKey(provider.key_env, origin_of(base_url)), str)
        return ModelAccess(provider.kind, base_url, key)

    async def _capture(self, question: CaptureHar) -> Digest:
        if (session := self._by_run.get(question.run)) is None:
            raise ProveoutError("the gateway has no session for this run")
        session.end_turn()
        return await session.recorder.capture(question.gate, question.turn)

    def _close(self, run: RunId) -> None:
        if session := self._by_run.pop(run, None):
            del self._by_password[session.password.encode()]
            session.end_turn()
            if session.recorder.is_busy:
                self._service.start(_settle(session.recorder))

    async def _load_engine(self) -> "Engine":
        async def load() -> "Engine":
            await asyncio.to_thread(importlib.import_module, "proveout_gateway.connection")
            from proveout_gateway.engine import Engine

            return Engine(self._environment)

        self._engine = self._engine or asyncio.create_task(load())
        return await asyncio.shield(self._engine)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError):
            password = (await asyncio.wait_for(reader.readline(), _PASSWORD_SECONDS)).strip()
            if password in self._by_password:
                engine = await self._load_engine()
                from proveout_gateway.connection import Connection

                if session := self._by_password.get(password):
                    await Connection((reader, writer), session, engine, self._router).serve()


async def _settle(recorder: Recorder) -> None:
    await recorder.settled()
