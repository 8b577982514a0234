"""For commands that store what users wrote, and start no service."""

import os

from proveout.home import Home
from proveout.records import Records
from proveout_token_manager.key_store import KeyStore
from proveout_token_manager.keys import KeyRing


def key_ring(records: Records) -> KeyRing:
    """Making one teaches the redactor every key, so that none is stored."""
    return KeyRing(os.environ, KeyStore(Home.from_environment(os.environ), os.environ), records.blobs.redactor)
