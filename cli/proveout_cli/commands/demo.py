"""`proveout demo`."""

import asyncio
from pathlib import Path

import proveout_suites
from proveout.definitions.suite import find_scenarios
from proveout.verdicts import Outcome
from proveout_cli.commands.show import detail_of
from proveout_cli.exit_codes import ExitCode
from proveout_cli.options import DEFAULT_CONCURRENCY, AsJson
from proveout_cli.run_detail import tool_call_lines
from proveout_cli.running import submit_and_wait
from proveout_cli.site import Site
from proveout_cli.submitting import Wish
from proveout_cli.summary import print_report
from proveout_cli.terminal import say, tell

_DEMO = Path(proveout_suites.__file__).with_name("demo")
_INTRODUCTION = """An agent must total some expenses with `tally`, a small CLI. It tries once with each of two builds.
The agent, sandbox, gateway and checks are real. The model is scripted, so no key and no network are needed.
"""


def demo(*, as_json: AsJson = False) -> int:
    tell(_INTRODUCTION)
    with Site() as site, find_scenarios([str(_DEMO / "monthly-totals")]) as sources:
        profiles = [str(path) for path in sorted(_DEMO.glob("profiles/tally-*.yaml"))]
        report = asyncio.run(submit_and_wait(site, Wish(sources, profiles, name="demo"), DEFAULT_CONCURRENCY))
        tell("")
        print_report(report, as_json=as_json)
        for run in report.runs:
            if run.outcome is Outcome.FAILED and not as_json:
                detail = detail_of(run.id)
                say(f"\nWhat the wire shows of {run.profile}:")
                say("\n".join(f"  {line}" for line in tool_call_lines(detail.tool_calls)))
                say(f'The agent then said "{(detail.reply or "").strip()}" The verdict went by the workspace.')
                say(f"\nNext: 'proveout show {run.id}' for the whole run, or 'proveout init' to start on your own.")
    judged = report.summary.passed + report.summary.failed
    return ExitCode.OK if judged == report.planned else ExitCode.BROKE
