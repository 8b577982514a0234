"""A gate's command where the scenario names none, going by the files in the workspace."""

from proveout.criteria import Gate
from proveout.judging.workspace import Workspace

_NPM = "{ test -d node_modules || npm install --no-audit --no-fund; } && npm "
_USUAL = {
    "package.json": {"build": f"{_NPM}run build --if-present", "test": f"{_NPM}test", "run": f"{_NPM}start"},
    "Cargo.toml": {"build": "cargo build", "test": "cargo test", "run": "cargo run"},
    "go.mod": {"build": "go build ./...", "test": "go test ./...", "run": "go run ."},
    "pom.xml": {"build": "mvn -B package -DskipTests", "test": "mvn -B test"},
    "*.sln*": {"build": "dotnet build", "test": "dotnet test"},
    "*.csproj": {"build": "dotnet build", "test": "dotnet test"},
    "Makefile": {"build": "make", "test": "make test", "run": "make run"},
    "**/*.py": {"build": "python3 -m compileall -q -x '/[.]|site-packages' .", "test": "python3 -m pytest"},
}


def usual_command(gate: Gate, workspace: Workspace) -> str:
    known = {pattern: commands[gate.name] for pattern, commands in _USUAL.items() if gate.name in commands}
    if found := next((command for pattern, command in known.items() if workspace.find(pattern)), None):
        return found
    said = f"echo 'No way to {gate.name} it was found: there is none of {', '.join(known)}.'"
    return f"{said}; false" if gate.usual_command == "required" else said
