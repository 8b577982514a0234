import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from nats.js.errors import APIError

from proveout.errors import ProveoutError
from proveout.events import ProfileSaved, RunFinished, RunStarted
from proveout.feed import rebuild
from proveout.ids import subject_token
from proveout.leases import BUCKET, Leases
from proveout.log import STREAM
from proveout.verdicts import Outcome
from proveout_scheduler.lost_runs import watch_leases
from tests.support.facts import accepted


async def test_one_of_many_racing_claims_wins_and_all_learn_which(records):
    claims = [RunStarted(run="s.1.1", lease=f"worker-{n}", backend="local") for n in range(20)]
    results = await asyncio.gather(*map(records.log.append, claims))
    (winner,) = [result for result in results if result.ours]
    assert {result.event for result in results} == {winner.event}
    assert await records.log.end() == 1


async def test_repeating_a_claim_does_not_win_it_again(records):
    claim = RunStarted(run="s.1.1", lease="me", backend="local")
    assert [(await records.log.append(claim)).ours for _ in range(2)] == [True, False]


async def test_events_carry_project_and_actor_under_the_designed_subject(records):
    stored = (await records.log.append(RunFinished(run="s.2.3", outcome=Outcome.PASSED))).event
    assert (stored.project, stored.actor) == ("default", records.log.actor)
    assert (await records.log.jetstream.get_msg(STREAM, 1)).subject == "proveout.events.default.RunFinished.s.2.3"


async def test_the_log_refuses_deletes_and_purges(records):
    await records.log.append(accepted())
    with pytest.raises(APIError):
        await records.log.jetstream.delete_msg(STREAM, 1)
    with pytest.raises(APIError):
        await records.log.jetstream.purge_stream(STREAM)


async def test_an_oversized_event_is_refused_and_the_connection_survives(records):
    with pytest.raises(ProveoutError, match="too large"):
        await records.log.append(replace(accepted(), name="x" * records.log.client.max_payload))
    assert (await records.log.append(accepted())).ours


async def test_names_that_look_like_wildcards_stay_apart(records):
    for name in ("a.b", "a b", "*", ">", "a%2Eb", "é"):
        assert (await records.log.append(ProfileSaved(name=name, number=1, profile="0"))).ours


@given(st.text(min_size=1), st.text(min_size=1))
def test_subject_tokens_are_safe_and_distinct(one, other):
    assert not set(subject_token(one)) & set(". *>\t\r\n")
    assert (subject_token(one) == subject_token(other)) == (one == other)


async def test_rebuilding_mends_a_read_model_that_was_altered(records):
    await records.log.append(accepted())
    await records.log.append(RunFinished(run="s.1.1", outcome=Outcome.FAILED))
    model = await records.feed.current()
    model._db.execute("UPDATE events SET body = CAST(replace(body, 'failed', 'passed') AS BLOB)")
    assert model.run("s.1.1").outcome is Outcome.PASSED
    assert await rebuild(records.log, model) == 2
    assert model.run("s.1.1").outcome is Outcome.FAILED


async def test_a_lapsed_lease_ends_its_run_as_lost_and_a_renewed_one_does_not(records):
    await records.log.jetstream.delete_key_value(BUCKET)
    records = type(records)(records.log, records.feed, records.blobs, await Leases.open(records.log.jetstream, 2))
    await records.log.append(accepted(repeat=2))
    for request, holder in enumerate(("dead", "alive"), start=1):
        await records.leases.renew(holder)
        await records.log.append(RunStarted(run=f"s.{request}.1", lease=holder, backend="local"))
    endings = asyncio.Queue()
    records.feed.listen(RunFinished, endings.put_nowait)
    tasks = [asyncio.create_task(work) for work in (records.leases.keep("alive"), watch_leases(records))]
    ending = await endings.get()
    model = await records.feed.current()
    for task in tasks:
        task.cancel()
    assert (ending.run, ending.outcome, ending.fault.kind) == ("s.1.1", "error", "lost")
    assert model.run("s.2.1").outcome is None
