"""Whole-process time for trivial runs, Proveout beside Inspect AI. docs/performance.md explains the method."""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import ENVIRONMENT, OFFLINE, install_peer

INSPECT = "inspect-ai==0.3.299"
AT_A_TIME = "4"
WITH_JUDGE = [sys.executable, str(Path(__file__).with_name("with_judge.py"))]


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    environment = ENVIRONMENT | {"PROVEOUT_HOME": str(folder / "home"), "XDG_DATA_HOME": str(folder / "data")}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        subprocess.run(
            [*OFFLINE, *command], cwd=folder, env=environment, stdout=output, stderr=subprocess.DEVNULL, check=True
        )
        seconds = time.perf_counter() - began
        output.seek(0)
        return seconds, output.read()


def time_proveout(runs: int, folder: Path, judged: bool) -> float:
    command = [str(Path(sys.executable).with_name("proveout")), "run", "trivial.yaml", "-p", "echo.yaml", "--json"]
    seconds, report = timed([*WITH_JUDGE * judged, *command, "--repeat", str(runs), "-n", AT_A_TIME], folder)
    assert json.loads(report)["summary"]["passed"] == runs
    return seconds


def time_inspect(runs: int, folder: Path, judged: bool) -> float:
    inspect = str(install_peer(INSPECT, "openai") / "inspect")
    options = ["--model", "mockllm/model", "--display", "none", "--max-samples", AT_A_TIME]
    options += ["-T", f"runs={runs}", "-T", f"judged={judged}"]
    seconds, _ = timed([*WITH_JUDGE * judged, inspect, "eval", "inspect_trivial.py", *options], folder)
    newest = max((folder / "logs").iterdir(), key=lambda log: log.stat().st_mtime)
    results = json.loads(timed([inspect, "log", "dump", "--header-only", str(newest)], folder)[1])["results"]
    assert (results["completed_samples"], results["scores"][0]["metrics"]["accuracy"]["value"]) == (runs, 1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 200, 1000])
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--judged", action="store_true", help="have a model judge each run, in place of a command")
    options = parser.parse_args()
    judging = "criteria: [{id: greets, prompt: It greets.}]" if options.judged else "verify: grep -q hello out.txt"
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {INSPECT}, median of {options.samples}\n")
    print("| runs | Proveout | Inspect AI | ratio |\n|---|---|---|---|")
    for runs in options.sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "trivial.yaml").write_text(f"task: Write hello to out.txt.\n{judging}\n")
            (folder / "echo.yaml").write_text("agent: command\ncommand: echo hello > out.txt\n")
            shutil.copy(Path(__file__).with_name("inspect_trivial.py"), folder)
            tools = (time_proveout, time_inspect)
            # The first pair only fills the bytecode caches.
            _, *pairs = ([tool(n, folder, options.judged) for tool in tools] for n in (1, *[runs] * options.samples))
        ours, theirs = zip(*pairs, strict=True)
        cells = [f"{statistics.median(s):.2f} s ({min(s):.2f}-{max(s):.2f})" for s in (ours, theirs)]
        print(
            f"| {runs:,} | {' | '.join(cells)} | {statistics.median(theirs) / statistics.median(ours):.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
