"""A profile file that has been read, with those that it extends, and its freezing."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from proveout.agents import AGENTS, Agent
from proveout.blobs import BlobStore
from proveout.definitions.document import Document, shown
from proveout.definitions.environment import check_references
from proveout.definitions.fixtures import Hidden
from proveout.definitions.folders import freeze_path, runnable
from proveout.definitions.profile_file import ProfileFile, ProviderFile, profile_name
from proveout.errors import InputError
from proveout.ids import Digest
from proveout.profile import PROVIDER_DEFAULTS, Profile, Provider, ProviderKind
from proveout.trees import Entry, TreeTooLargeError, overlay, store_tree

_KIND_BY_MODEL = {"claude": ProviderKind.ANTHROPIC, "gemini": ProviderKind.GEMINI}


class _Layer(NamedTuple):
    document: Document
    file: ProfileFile


@dataclass(frozen=True)
class ProfileSource:
    layers: tuple[_Layer, ...]
    """Base first. Labels, files, env and secrets are merged key by key; any other key is replaced whole."""

    @classmethod
    def load(cls, path: Path) -> Self:
        layers: list[_Layer] = []
        next_path: Path | None = path.resolve()
        while next_path:
            if any(layer.document.path == next_path for layer in layers):
                raise layers[0].document.error(f"{shown(next_path)} ends up extending itself.", "extends")
            document = Document.load(next_path)
            layers.insert(0, _Layer(document, file := document.parse(ProfileFile)))
            next_path = document.resolve(file.extends, "extends") if file.extends else None
        inherited: list[str] = []
        for document, file in layers:
            inherited += file.secrets
            check_references(document, file.env, inherited)
            inherited += file.env
        return cls(tuple(layers))

    def secret_variables(self) -> list[str]:
        """Their values must be known before anything is frozen, so that none is stored."""
        provider: ProviderFile = self._get("provider") or ProviderFile()
        return [*filter(None, [provider.key_env]), *(secret.from_env for secret in self._merged("secrets").values())]

    def locations(self) -> dict[str, str]:
        """The file and line that ask for each secret, by its name, and for the key, under the empty name."""
        key = next((key for key in ("provider", "model", "agent") if self._get(key)), "agent")
        secrets = {name: document.where("secrets", name) for document, file in self.layers for name in file.secrets}
        return {"": self._setter(key).document.where(key, "key_env"), **secrets}

    def freeze(self, blobs: BlobStore, hidden: Hidden) -> Profile:
        agent_name = self._get("agent") or ("command" if self._get("command") else None)
        if agent_name is None:
            raise self._error("agent", f"'agent' is missing. Choose from: {', '.join(AGENTS)}.")
        agent = AGENTS[agent_name]
        self._check_fit(agent_name, agent)
        return Profile(
            name=self._name(),
            labels=self._merged("labels"),
            agent=agent_name,
            agent_version=self._get("agent_version") or (agent.package.default_version if agent.package else None),
            command=self._get("command"),
            model=self._get("model"),
            provider=self._provider(agent, blobs),
            files=self._files(blobs, hidden),
            setup=tuple(self._get("setup")),
            env=self._merged("env"),
            secrets={name: secret.frozen() for name, secret in self._merged("secrets").items()},
            host_ports=tuple(self._get("host_ports")),
        )

    def _setter(self, key: str) -> _Layer:
        return next((layer for layer in reversed(self.layers) if key in layer.file.model_fields_set), self.layers[-1])

    def _get(self, key: str) -> Any:
        return getattr(self._setter(key).file, key)

    def _merged(self, key: str) -> dict[str, Any]:
        return {name: value for layer in self.layers for name, value in getattr(layer.file, key).items()}

    def _error(self, key: str, message: str) -> InputError:
        return self._setter(key).document.error(message, key)

    def _name(self) -> str:
        document, file = self.layers[-1]
        try:
            return file.name or profile_name(document.path.stem)
        except ValueError as error:
            raise document.error(f"{error}. Add 'name'.") from None

    def _check_fit(self, name: str, agent: Agent) -> None:
        if agent.takes_command and not self._get("command"):
            raise self._error("agent", f"agent '{name}' needs 'command': the shell line that starts it.")
        if self._get("command") and not agent.takes_command:
            raise self._error("command", f"agent '{name}' takes no 'command'. Remove it, or write 'agent: command'.")
        if agent.needs_model and not self._get("model"):
            raise self._error("agent", f"agent '{name}' needs 'model'.")
        for key in ("model", "provider"):
            if self._get(key) and not agent.takes_model:
                raise self._error(key, f"agent '{name}' uses no model. Remove '{key}'.")
        version = self._get("agent_version")
        if agent.package and version and not re.fullmatch(r"\d+\.\d+\.\d+[-+.0-9A-Za-z]*", version):
            example = f"{agent.package.name}, such as {agent.package.default_version}"
            raise self._error("agent_version", f"agent_version should be an exact version of {example}.")

    def _provider(self, agent: Agent, blobs: BlobStore) -> Provider | None:
        model = self._get("model")
        if not (self._get("provider") or model or agent.provider):
            return None
        written: ProviderFile = self._get("provider") or ProviderFile()
        # Someone's own endpoint most likely copies OpenAI's, whoever made the model behind it.
        by_model = None if written.base_url else _KIND_BY_MODEL.get((model or "").partition("-")[0])
        kind = written.kind or agent.provider or by_model or ProviderKind.OPENAI
        if written.script:
            from proveout.definitions.script_file import load_script

            script = load_script(self._setter("provider").document.resolve(written.script, "provider", "script"))
            return Provider(kind=kind, script=blobs.write_value(script))
        base_url = written.base_url or PROVIDER_DEFAULTS[kind].base_url
        return Provider(kind=kind, base_url=base_url, key_env=written.key_env, keys=tuple(written.keys))

    def _files(self, blobs: BlobStore, hidden: Hidden) -> Digest | None:
        sources = {target: (layer, source) for layer in self.layers for target, source in layer.file.files.items()}
        tree: dict[str, Entry] = {}
        for target, ((document, _), source) in sorted(sources.items()):
            try:
                path = document.resolve(source, "files", target)
                tree = overlay(tree, freeze_path(path, target, blobs, hidden.within(path)))
            except (OSError, TreeTooLargeError) as error:
                raise document.error(f"files: cannot take '{source}': {error}.", "files", target) from None
        for name, entry in tree.items():
            if name.startswith("bin/") and entry.kind == "file":
                script = runnable(name, entry, blobs)
                tree[name] = Entry("file", 0o755, script.content, script.size)
        return store_tree(tree, blobs) if tree else None
