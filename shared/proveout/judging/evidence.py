"""What is known of a run when a turn is judged. Reading it may block."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from proveout.blobs import BlobStore
from proveout.folds import Run
from proveout.ids import Digest
from proveout.judging.workspace import Workspace
from proveout.records import Order
from proveout.trees import load_tree
from proveout.wire.calls import ToolCall
from proveout.wire.stored import entries_of

_SCRIPT_BYTES = 1 << 18


@dataclass
class Evidence:
    order: Order
    run: Run
    blobs: BlobStore

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.run.turns[-1].workspace, self.blobs)

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        """From the wire, over all turns and gates."""
        from proveout.wire.extraction import read_calls

        return [tool for call in read_calls(entries_of(self.run.exchanges, self.blobs)) for tool in call.tool_calls]

    @property
    def task(self) -> str:
        return self.order.scenario.prompts_given({turn.gate for turn in self.run.turns})

    @property
    def reply(self) -> str:
        return self.text(self.run.turns[-1].agent.stdout)

    def text(self, digest: Digest | None) -> str:
        return self.blobs.read(digest).decode(errors="replace").replace("\r\n", "\n") if digest else ""

    def hidden_sources(self, wanted: Callable[[str], bool] = bool) -> dict[str, str]:
        """The scenario's own files that the agent never sees, by path."""
        scenario = self.order.scenario
        hidden = load_tree(scenario.private_files, self.blobs) | load_tree(scenario.verifier, self.blobs)
        return {
            path: self.text(entry.digest)
            for path, entry in hidden.items()
            if entry.kind == "file" and entry.size <= _SCRIPT_BYTES and wanted(path)
        }
