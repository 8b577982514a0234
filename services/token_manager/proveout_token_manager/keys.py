"""The keys and secrets that one owner may use, and which profile gets which."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NoReturn
from urllib.parse import unquote, urlsplit

from proveout.access import Secret
from proveout.agents.built_in import BUILT_IN
from proveout.agents.catalog import agent_named
from proveout.errors import InputError
from proveout.judge_settings import JUDGE_KEY_SETTING
from proveout.profile import PROVIDER_DEFAULTS, Profile, Provider, origin_of
from proveout.questions import LentKey
from proveout.redaction import MIN_SECRET_BYTES, Redactor
from proveout_token_manager.key_store import MASTER_SETTING, KeyStore, StoredKey, named
from proveout_token_manager.sources import checked_for_header, values_of

USUAL_VARIABLES = (
    JUDGE_KEY_SETTING,
    *(defaults.key_env for defaults in PROVIDER_DEFAULTS.values()),
    *filter(None, (agent.bearer_env for agent in BUILT_IN.values())),
)
_URLS_WITH_PASSWORDS = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "PROVEOUT_NATS_URL")


class KeyRing:
    def __init__(self, environment: Mapping[str, str], store: KeyStore, redactor: Redactor) -> None:
        """The redactor learns every secret that is known here, whether or not a run uses it."""
        self._environment = environment
        self._redactor = redactor
        self._values: dict[str, dict[str, str]] = {}
        self._stored: dict[str, StoredKey] | InputError
        try:
            self._stored = store.read()
            for key in self._stored.values():
                redactor.learn(key.value)
        except InputError as error:
            self._stored = error  # It matters only to a profile that would use one.
        for name in (*USUAL_VARIABLES, MASTER_SETTING):
            redactor.learn(environment.get(name, "").strip())
            with suppress(InputError):
                self.learn([name])
        for name in _URLS_WITH_PASSWORDS:
            with suppress(ValueError):
                redactor.learn(unquote(urlsplit(environment.get(name, "")).password or ""))

    def learn(self, variables: Iterable[str]) -> None:
        for name in variables:
            if name not in self._values:
                self._values[name] = values_of(name, self._environment)
                for value in self._values[name].values():
                    self._redactor.learn(value)

    def keys_for(self, profile: Profile) -> list[LentKey]:
        return self.keys_at(profile.provider, agent_named(profile.agent).bearer_env)

    def keys_at(self, provider: Provider | None, bearer_env: str | None = None) -> list[LentKey]:
        """Empty where none is needed. A key from the environment never goes to an origin unasked."""
        if provider is None or provider.script:
            return []
        if provider.key_env:
            return self._from(provider.key_env) or _raise(_unset(provider.key_env, f"the key for {provider.url}"))
        if provider.keys:
            return [_lent(label, self._usable(label, provider)) for label in provider.keys]
        usual = PROVIDER_DEFAULTS[provider.kind].key_env
        found = [] if provider.is_custom else self._from(usual)
        if not found and bearer_env and not provider.is_custom:
            found = self._from(bearer_env, bearer=True)
        stored = {} if found and isinstance(self._stored, InputError) else self._stored_keys()
        found += [_lent(label, key) for label, key in stored.items() if _fits(key, provider)]
        if not found and not provider.is_custom:
            raise _unset(usual, f"the key for {provider.url}", "store one with 'proveout keys add', ")
        return found

    def secret(self, secret: Secret) -> str:
        self.learn([secret.from_env])
        label, value = next(iter(self._values[secret.from_env].items()), ("", ""))
        if not value:
            raise InputError(f"{_shown(secret.from_env)} is not set. Export it with the secret's value.")
        if len(value) < MIN_SECRET_BYTES:
            raise InputError(
                f"{label} is shorter than {MIN_SECRET_BYTES} characters, too short to be told from other text."
            )
        return checked_for_header(label, value)

    def _from(self, name: str, *, bearer: bool = False) -> list[LentKey]:
        self.learn([name])
        values = self._values[name].items()
        return [LentKey(label=label, value=checked_for_header(label, value), bearer=bearer) for label, value in values]

    def _stored_keys(self) -> dict[str, StoredKey]:
        return _raise(self._stored) if isinstance(self._stored, InputError) else self._stored

    def _usable(self, label: str, provider: Provider) -> StoredKey:
        key = named(label, self._stored_keys())
        if not _fits(key, provider):
            raise InputError(
                f"the stored key '{label}' is {'disabled' if key.disabled else f'for {key.provider.url} only'}."
            )
        return key


def _fits(key: StoredKey, provider: Provider) -> bool:
    return not key.disabled and origin_of(key.provider.url) == origin_of(provider.url)


def _lent(label: str, key: StoredKey) -> LentKey:
    return LentKey(label=label, value=key.value, bearer=key.bearer)


def _shown(name: str) -> str:
    # People paste the key itself in place of its variable's name.
    return name if name.isupper() or len(name) < 20 else "the variable that is named here"


def _unset(name: str, what: str, alternative: str = "") -> InputError:
    return InputError(
        f"{_shown(name)} is not set. Export it with {what}, {alternative}or name another variable in provider.key_env."
    )


def _raise(error: InputError) -> NoReturn:
    raise error
