"""The composition root: every service in this process, working for this command alone."""

import asyncio
import logging
import resource
import signal
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from faststream.nats import NatsBroker
from nats.aio.client import Client

from proveout.definitions.price_file import load_own_prices
from proveout.errors import ProveoutError
from proveout.home import cache_folder
from proveout.records import Records
from proveout.service import Service
from proveout_cli.backends import Backends
from proveout_cli.connecting import connect, records_on
from proveout_cli.site import Site
from proveout_cli.terminal import tell
from proveout_gateway.service import Gateway
from proveout_judge.service import Judge
from proveout_post_processor.service import PostProcessor
from proveout_scheduler.service import Scheduler
from proveout_token_manager.key_store import KeyStore
from proveout_token_manager.keys import KeyRing
from proveout_token_manager.service import TokenManager
from proveout_worker.agents.install import Installer
from proveout_worker.service import Worker

_OPEN_FILES = 65_536


@dataclass
class Host:
    site: Site
    records: Records
    _broker: NatsBroker
    _failure: asyncio.Future[BaseException]
    _stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    _services: list[Service] = field(default_factory=list)

    def __post_init__(self) -> None:
        environment = self.site.environment
        self.keys = KeyRing(environment, KeyStore(self.site.home, environment), self.site.blobs.redactor)
        self.own_prices = load_own_prices(environment, self.site.home)
        self.installer = Installer(cache_folder(environment), environment, tell)

    async def start(self, slots: int, *, rejudging: bool = False) -> None:
        """With no slots, only the services that need no sandbox and no key."""
        site, records, stack = self.site, self.records, self._stack
        Scheduler(scheduler := self._service("scheduler"), records)
        PostProcessor(self._service("post-processor"), records)
        if slots:
            _allow_many_open_files()
            Judge(self._service("judge"), records)
            TokenManager(self._service("token-manager"), records, self.keys)
            await stack.enter_async_context(
                Gateway(self._service("gateway"), records, site.environment, self.own_prices)
            )
            backends = Backends(site, records)
            stack.push_async_callback(backends.closing.aclose)
            Worker(self._service("worker"), records, backends, self.installer, slots, rejudging=rejudging)
        await records.leases.renew(records.log.owner)
        scheduler.keep_running(records.leases.keep(records.log.owner))
        stack.push_async_callback(self._stop_services)
        for service in self._services:
            self._broker.include_router(service.router)
        await self._broker.start()

    async def stop(self) -> None:
        await self._stack.aclose()

    async def unless_broken[T](self, work: Coroutine[Any, Any, T]) -> T:
        """The work's result, or the error of a service that it would otherwise wait on for ever."""
        task = asyncio.create_task(work)
        either: list[asyncio.Future[Any]] = [task, self._failure]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            task.cancel()
            raise self._failure.result()
        return task.result()

    def _service(self, name: str) -> Service:
        self._services.append(service := Service(name, self.records, lambda error: _fail(self._failure, error)))
        return service

    async def _stop_services(self) -> None:
        for service in reversed(self._services):
            await service.finish(abandon=self._failure.done())
        if self.records.log.client.is_connected:
            await asyncio.gather(*(subscriber.stop() for subscriber in self._broker.subscribers))
            await asyncio.gather(*(service.forget_consumers() for service in self._services))
            await self.records.leases.release(self.records.log.owner)


def _allow_many_open_files() -> None:
    """Each run holds a dozen or more, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _fail(failure: asyncio.Future[BaseException], error: BaseException) -> None:
    if not failure.done():
        failure.set_result(error)


@asynccontextmanager
async def hosting(site: Site) -> AsyncIterator[Host]:
    failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
    # Libraries log what an agent gets wrong, with tracebacks. Whatever of it matters is in the run's evidence.
    logging.getLogger().addHandler(logging.NullHandler())
    # asyncio's own handler waits for the next await, and a download or an install has none for minutes.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    brokers: list[NatsBroker] = []

    async def on_closed() -> None:
        _fail(failure, ProveoutError("the connection to NATS was lost. 'proveout resume last' finishes the work."))

    async def dial(url: str, **options: Any) -> Client:
        brokers.append(
            NatsBroker(url, logger=None, apply_types=False, graceful_timeout=None, closed_cb=on_closed, **options)
        )
        return await brokers[-1].connect()

    async with AsyncExitStack() as stack:
        client = await connect(site, dial)
        stack.push_async_callback(client.close)
        records = await stack.enter_async_context(records_on(site, client))
        host = Host(site, records, brokers[-1], failure)
        stack.push_async_callback(host.stop)
        yield host
