"""`proveout rejudge`."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from proveout.blobs import digest_of
from proveout.criteria import Criterion
from proveout.definitions.criteria_file import ID, Defined, load_criteria
from proveout.definitions.criteria_graph import FOLDER, Shelves, find, folders_named, unknown
from proveout.definitions.revised_criteria import revised
from proveout.errors import InputError, suggest
from proveout.folds import scenario_judged_by
from proveout.ids import Digest
from proveout.scenario import Scenario
from proveout.verdicts import Outcome
from proveout_cli.exit_codes import ExitCode
from proveout_cli.following import final_report
from proveout_cli.hosting import Host, hosting
from proveout_cli.libraries import libraries_of
from proveout_cli.options import DEFAULT_CONCURRENCY, AsJson, Concurrency, JudgeOptions, MaxUsd, Prices, with_prices
from proveout_cli.rejudging import judge_again, judged_runs, with_new_judge
from proveout_cli.site import Site
from proveout_cli.summary import exit_code, print_report
from proveout_cli.terminal import tell


def rejudge(
    what: Annotated[str, Parameter(help="A submission or a run.")] = "last",
    /,
    *,
    criteria: Annotated[
        list[str] | None,
        Parameter(help="A file, a folder, an id or a sentence: added, or in place of the same id. May be repeated."),
    ] = None,
    drop: Annotated[list[str] | None, Parameter(help="The id of a criterion to do without. May be repeated.")] = None,
    reverify: Annotated[bool, Parameter(help="Execute every command again, and not only what is new.")] = False,
    judge: JudgeOptions | None = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
    max_usd: MaxUsd = None,
    prices: Prices = None,
    as_json: AsJson = False,
) -> int:
    async def session(host: Host) -> int:
        model, blobs = await host.records.feed.current(), host.records.blobs
        accepted, runs = judged_runs(what, model, host.site.actor)
        shelves = libraries_of(model, blobs).shelves(folders_named(FOLDER, Path.cwd()))
        added, digests = _named(criteria or (), shelves), [scenario_judged_by(run, accepted) for run in runs]
        frozen = {digest: blobs.read_value(digest, Scenario) for digest in digests}
        known = {criterion.id for scenario in frozen.values() for criterion in scenario.criteria}
        if odd := next((name for name in drop or () if name not in known), None):
            raise InputError(f"--drop: these runs have no criterion '{odd}'. {suggest(odd, known)}")
        scenarios: dict[Digest, Scenario] = {}
        for digest, scenario in frozen.items():
            changed = revised(scenario, added, drop or (), shelves, blobs) if added or drop else scenario
            scenarios[digest] = with_new_judge(changed, judge or JudgeOptions(), host.site.environment)
        work = [(run, scenarios[digest]) for run, digest in zip(runs, digests, strict=True)]
        ordinals = await judge_again(host, accepted, work, concurrency, max_usd, counts=True, reverify=reverify)
        report = await final_report(host, accepted)
        print_report(report, as_json=as_json)
        endings = (model.run(run).under(ordinal) for run, ordinal in ordinals.items())
        if stopped := [run for run in endings if run.outcome is Outcome.CANCELLED]:
            because = stopped[0].judging.ending and stopped[0].judging.ending.cancelled_because
            tell(f"Not judged again ({because}), and left as they were: {', '.join(run.id for run in stopped[:20])}")
        return ExitCode.BROKE if stopped else exit_code(report.summary)

    async def hosted(site: Site) -> int:
        async with hosting(site) as host:
            return await session(host)

    with Site(with_prices(prices)) as site:
        return asyncio.run(hosted(site))


def _named(arguments: Sequence[str], shelves: Shelves) -> list[Defined]:
    found: list[Defined] = []
    for argument in arguments:
        if os.path.exists(argument) or argument.endswith((".yaml", ".yml")) or not argument.strip():
            if not (loaded := load_criteria([Path(argument)]) if argument.strip() else {}):
                raise InputError(f"--criteria: there is no criterion in '{argument}'.")
            found += loaded.values()
        elif " " in argument.strip() or not (ID.fullmatch(argument) or argument.isascii()):
            found.append(
                Defined(
                    Criterion(id=f"added-{digest_of(argument.encode(errors='replace'))[:6]}", prompt=argument.strip()),
                    "--criteria",
                )
            )
        elif defined := find(argument, shelves):
            found.append(defined)
        else:
            raise InputError(f"--criteria: {unknown(argument, shelves)}")
    return found
