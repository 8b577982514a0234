"""VS Code's Copilot Chat as an ACP agent: code-server, a headless Chromium to hold its page, and our extension."""

import asyncio
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

FOLDER = Path.home() / ".proveout/vscode"
EXTENSIONS = Path.home() / ".proveout/extensions"
PORT = 18643
_START_SECONDS = 180
_MAX_ANSWER_BYTES = 256 << 20
_INTERNAL_ERROR = -32603


def failure(message: str) -> acp.RequestError:
    return acp.RequestError(_INTERNAL_ERROR, message)


class Editor:
    def __init__(self, program: Sequence[str]) -> None:
        self._server = [*program, "--user-data-dir", f"{FOLDER}/data", "--extensions-dir", f"{FOLDER}/extensions"]
        # With no gallery, it asks no marketplace for anything.
        self._env = {**os.environ, "EXTENSIONS_GALLERY": "{}", "PROVEOUT_VSCODE_SOCKET": f"{FOLDER}/socket"}
        self._processes: list[subprocess.Popen[bytes]] = []

    def install(self, packages: Sequence[Path]) -> None:
        shutil.copytree(Path(__file__).with_name("vscode_extension"), FOLDER / "bridge/extension", dirs_exist_ok=True)
        bridge = Path(shutil.make_archive(f"{FOLDER}/bridge", "zip", FOLDER / "bridge")).rename(FOLDER / "bridge.vsix")
        options = [word for package in (bridge, *packages) for word in ("--install-extension", str(package))]
        done = subprocess.run(
            [*self._server, *options], env=self._env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            said = [
                line for line in (done.stdout + done.stderr).splitlines() if "nstall" in line and "success" not in line
            ]
            raise failure(f"an extension did not install: {' '.join(said[1:] or said)}")

    async def start(self, workspace: str) -> None:
        connected: asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = asyncio.Queue()
        (FOLDER / "socket").unlink(missing_ok=True)
        await asyncio.start_unix_server(
            lambda *streams: connected.put_nowait(streams), FOLDER / "socket", limit=_MAX_ANSWER_BYTES
        )
        quiet = ("--disable-telemetry", "--disable-update-check", "--disable-workspace-trust")
        self._spawn(*self._server, "--auth", "none", "--bind-addr", f"127.0.0.1:{PORT}", *quiet)
        while not await _is_listening():
            await self._tick()
        # Its own sandbox cannot start inside ours, and it loads nothing but this page.
        browser = (
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--no-first-run",
            "--no-proxy-server",
            "--window-size=1400,900",
        )
        self._spawn(
            "chromium", *browser, f"--user-data-dir={FOLDER}/browser", f"http://127.0.0.1:{PORT}/?folder={workspace}"
        )
        while connected.empty():
            await self._tick()
        self._reader, self._writer = connected.get_nowait()

    async def ask(self, action: str, *arguments: object) -> Any:
        self._writer.write(json.dumps([action, *arguments]).encode() + b"\n")
        answer = json.loads(await self._reader.readline() or '{"error": "VS Code\'s extension host ended"}')
        if "error" in answer:
            raise failure(answer["error"])
        return answer.get("value")

    async def wait_for_model(self, selector: dict[str, str]) -> None:
        # A fresh profile has the chat extension off until "Manage Language Models" has been opened.
        await self.ask("command", "workbench.action.chat.manage")
        await self.ask("command", "workbench.action.closeAllEditors")
        while not await self.ask("hasModel", selector):
            await self._tick()

    def _spawn(self, *command: str) -> None:
        with open(FOLDER / "log", "ab") as log:
            self._processes.append(
                subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            )

    async def _tick(self) -> None:
        if any(process.poll() is not None for process in self._processes):
            raise failure(f"VS Code or its browser ended: {(FOLDER / 'log').read_text(errors='replace')[-300:]}")
        await asyncio.sleep(0.1)


async def _is_listening() -> bool:
    try:
        (await asyncio.open_connection("127.0.0.1", PORT))[1].close()
    except OSError:
        return False
    return True


class CopilotChat:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._model = {"vendor": "customendpoint", "id": os.environ["PROVEOUT_MODEL"]}

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        if (servers := Path(os.environ["PROVEOUT_MCP_CONFIG"])).exists():
            (FOLDER / "data/User/mcp.json").write_text(
                json.dumps({"servers": json.loads(servers.read_bytes())["mcpServers"]})
            )
        self._editor.install(packages := sorted(EXTENSIONS.glob("*.vsix")))
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._editor.start(cwd)
                await self._editor.wait_for_model(self._model)
                # One whose dependency is missing, or whose start throws, installs without complaint.
                for package in packages:
                    try:
                        await self._editor.ask("activate", package.stem)
                    except acp.RequestError as error:
                        raise failure(f"the extension {package.stem} did not start: {error}") from None
        except TimeoutError:
            raise failure(f"VS Code's chat was not ready within {_START_SECONDS} s") from None
        return schema.NewSessionResponse(session_id="chat")

    async def prompt(self, session_id: str, prompt: list[schema.TextContentBlock], **_: Any) -> schema.PromptResponse:
        asked = {"query": prompt[0].text, "mode": "agent", "modelSelector": self._model, "blockOnResponse": True}
        result = await self._editor.ask("command", "workbench.action.chat.open", asked) or {}
        for step in result.get("metadata", {}).get("toolCallRounds", ()):
            text = schema.TextContentBlock(type="text", text=step["response"].strip())
            await self._client.session_update(
                session_id, schema.AgentMessageChunk(session_update="agent_message_chunk", content=text)
            )
            for call in step["toolCalls"]:
                started = schema.ToolCallStart(
                    session_update="tool_call", tool_call_id=call["id"], title=call["name"], raw_input=call["arguments"]
                )
                await self._client.session_update(session_id, started)
        if "errorDetails" in result:
            raise failure(result["errorDetails"]["message"])
        return schema.PromptResponse(stop_reason="cancelled" if result.get("type") == "confirmation" else "end_turn")


def main(*program: str) -> int:
    asyncio.run(acp.run_agent(cast(acp.Agent, CopilotChat(Editor(program)))))
    return 0
