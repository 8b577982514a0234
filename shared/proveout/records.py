"""Everything that is stored, as one value to hand to a service."""

from dataclasses import dataclass, field

from proveout.access import Secret
from proveout.blobs import BlobStore
from proveout.errors import ProveoutError
from proveout.events import SubmissionAccepted
from proveout.feed import Feed
from proveout.ids import RunId, RunKey
from proveout.leases import Leases
from proveout.log import EventLog
from proveout.profile import Profile
from proveout.scenario import Scenario


@dataclass(frozen=True)
class Order:
    """What one run is to do."""

    run: RunId
    submission: SubmissionAccepted
    scenario: Scenario
    profile: Profile

    @property
    def secrets(self) -> dict[str, Secret]:
        return self.profile.secrets | self.scenario.secrets

    @property
    def host_ports(self) -> tuple[int, ...]:
        return tuple(sorted({*self.profile.host_ports, *self.scenario.host_ports}))


@dataclass(frozen=True)
class Records:
    log: EventLog
    feed: Feed
    blobs: BlobStore
    leases: Leases
    _accepted: dict[str, SubmissionAccepted] = field(default_factory=dict)

    async def accepted(self, submission: str) -> SubmissionAccepted:
        if submission not in self._accepted:
            found = (await self.feed.current()).accepted(submission)
            if found is None:
                raise ProveoutError(f"the log has no submission {submission}")
            self._accepted[submission] = found
        return self._accepted[submission]

    async def order(self, run: RunId) -> Order:
        key = RunKey.of(run)
        accepted = await self.accepted(key.submission)
        scenario, profile = accepted.request(key.request)
        return Order(
            run,
            accepted,
            self.blobs.read_value(scenario.digest, Scenario),
            self.blobs.read_value(profile.digest, Profile),
        )
