import nats
import pytest
from hypothesis import settings

from proveout_cli.connecting import connect, records_on
from proveout_cli.site import Site
from tests.support.project import Project
from tests.support.upstream import Upstream

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture
def site(tmp_path):
    with Site({"PROVEOUT_HOME": str(tmp_path / "home")}) as opened:
        yield opened


@pytest.fixture
async def records(site):
    """A real nats-server's log, with no service running."""
    client = await connect(site, nats.connect)
    async with records_on(site, client) as opened:
        yield opened
    await client.close()


@pytest.fixture
def upstream():
    """Starts servers on loopback: `upstream(handler)`."""
    started = []

    def start(handler, **options):
        started.append(Upstream(handler, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()
