"""Who is alive. A process renews one lease, and all the runs that it claims stand on it."""

import asyncio
from typing import Self

from nats.js import JetStreamContext
from nats.js.api import StorageType
from nats.js.errors import BucketNotFoundError, KeyNotFoundError
from nats.js.kv import KeyValue

BUCKET = "proveout-leases"
LEASE_SECONDS = 30.0
_RENEWALS_PER_LEASE = 6


class Leases:
    def __init__(self, bucket: KeyValue, lease_seconds: float) -> None:
        self._bucket = bucket
        self.renewal_seconds = lease_seconds / _RENEWALS_PER_LEASE

    @classmethod
    async def open(cls, jetstream: JetStreamContext, lease_seconds: float = LEASE_SECONDS) -> Self:
        try:
            bucket = await jetstream.key_value(BUCKET)
        except BucketNotFoundError:
            # In memory, so that a private server that has just started knows at once that nobody is alive.
            bucket = await jetstream.create_key_value(bucket=BUCKET, ttl=lease_seconds, storage=StorageType.MEMORY)
        return cls(bucket, lease_seconds)

    async def renew(self, holder: str) -> None:
        await self._bucket.put(holder, b"alive")

    async def keep(self, holder: str) -> None:
        """Renew until cancelled."""
        while True:
            await asyncio.sleep(self.renewal_seconds)
            await self.renew(holder)

    async def release(self, holder: str) -> None:
        await self._bucket.delete(holder)

    async def held(self, holder: str) -> bool:
        try:
            await self._bucket.get(holder)
        except KeyNotFoundError:
            return False
        return True
