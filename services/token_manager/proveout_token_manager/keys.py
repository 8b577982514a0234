"""The keys that one owner may use."""

from collections.abc import Mapping

from proveout.errors import InputError, ProveoutError
from proveout.profile import Provider, origin_of


class KeyRing:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._keys: dict[tuple[str, str], str] = {}

    def admit(self, provider: Provider | None, where: str) -> None:
        """Bind a profile's key to its provider's origin. `where` says which line asked for it."""
        if provider is None or provider.key_env is None or provider.base_url is None:
            return
        name = provider.key_env
        key = self._environment.get(name, "").strip()
        if not key:
            # People paste the key itself in place of its variable's name.
            shown = name if name.isupper() or len(name) < 20 else "the variable that key_env names"
            raise InputError(
                f"{where}: {shown} is not set. Export it with the key for {provider.base_url}, "
                "or name another variable in provider.key_env."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{where}: {name} holds a line break or another character that no key has.")
        self._keys[name, origin_of(provider.base_url)] = key

    def lend(self, key_env: str, origin: str) -> str:
        if (key_env, origin) not in self._keys:
            raise ProveoutError(f"no key {key_env} is bound to {origin}")
        return self._keys[key_env, origin]
