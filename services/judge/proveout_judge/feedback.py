"""What the agent is told after a turn that failed. It never sees how it is checked."""

from collections.abc import Iterable

from proveout.events import Execution
from proveout.text import printable

_SHOWN_LINES = 20
_TELLING_CHARACTERS = 8


def verify_feedback(execution: Execution, hidden_sources: Iterable[str]) -> str:
    output = without_hidden(f"{execution.stdout_tail}\n{execution.stderr_tail}", [execution.command, *hidden_sources])
    shown = "\n".join(output.strip().splitlines()[-_SHOWN_LINES:])
    return "I tried it, and it does not work yet. " + (
        f"This is what I got:\n\n{shown}" if shown else "Please check it against what I asked for."
    )


def without_hidden(output: str, sources: Iterable[str]) -> str:
    """Test runners quote the line that failed."""
    hidden = {
        bare for source in sources for line in source.splitlines() if len(bare := line.strip()) >= _TELLING_CHARACTERS
    }
    return "\n".join(line for line in printable(output).splitlines() if not any(source in line for source in hidden))
