"""Answers the gateway."""

from proveout.questions import LendKey
from proveout.service import Service
from proveout_token_manager.keys import KeyRing


class TokenManager:
    def __init__(self, service: Service, owner: str, keys: KeyRing) -> None:
        self._keys = keys
        service.answer(LendKey.subject(owner), LendKey, self._lend)

    async def _lend(self, question: LendKey) -> str:
        return self._keys.lend(question.key_env, question.origin)
