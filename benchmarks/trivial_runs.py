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


def time_proveout(runs: int, folder: Path) -> float:
    command = [str(Path(sys.executable).with_name("proveout")), "run", "trivial.yaml", "-p", "echo.yaml", "--json"]
    seconds, report = timed([*command, "--repeat", str(runs), "-n", AT_A_TIME], folder)
    assert json.loads(report)["summary"]["passed"] == runs
    return seconds


def time_inspect(runs: int, folder: Path) -> float:
    inspect = str(install_peer(INSPECT) / "inspect")
    options = ["--model", "mockllm/model", "--display", "none", "--max-samples", AT_A_TIME]
    seconds, _ = timed([inspect, "eval", "inspect_trivial.py", "-T", f"runs={runs}", *options], folder)
    newest = max((folder / "logs").iterdir(), key=lambda log: log.stat().st_mtime)
    results = json.loads(timed([inspect, "log", "dump", "--header-only", str(newest)], folder)[1])["results"]
    assert (results["completed_samples"], results["scores"][0]["metrics"]["accuracy"]["value"]) == (runs, 1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 200, 1000])
    parser.add_argument("--samples", type=int, default=5)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {INSPECT}, median of {options.samples}\n")
    print("| runs | Proveout | Inspect AI | ratio |\n|---|---|---|---|")
    for runs in options.sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "trivial.yaml").write_text("task: Write hello to out.txt.\nverify: grep -q hello out.txt\n")
            (folder / "echo.yaml").write_text("agent: command\ncommand: echo hello > out.txt\n")
            shutil.copy(Path(__file__).with_name("inspect_trivial.py"), folder)
            time_proveout(1, folder), time_inspect(1, folder)  # Fills the bytecode caches.
            pairs = [(time_proveout(runs, folder), time_inspect(runs, folder)) for _ in range(options.samples)]
        ours, theirs = zip(*pairs, strict=True)
        cells = [f"{statistics.median(s):.2f} s ({min(s):.2f}-{max(s):.2f})" for s in (ours, theirs)]
        print(
            f"| {runs:,} | {' | '.join(cells)} | {statistics.median(theirs) / statistics.median(ours):.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
