"""How results are worded, the same in every format."""

from proveout.verdicts import Flag
from proveout_post_processor.report import Report, RunReport, Summary

SCRIPTED_NOTICE = "Scripted model: the answers and token counts marked 'scripted' come from a script, not a real model."
REPLAY_NOTICE = "Replay: the answers came from a recording and cost nothing. This tests the tools, not the model."


def score(summary: Summary) -> str:
    return _fraction(summary.passed, summary.planned)


def capability_score(summary: Summary) -> str:
    return _fraction(summary.passed, summary.passed + summary.failed)


def _fraction(part: int, whole: int) -> str:
    return f"{part}/{whole} ({100 * part / whole:.4g}%)" if whole else "unknown (0/0)"


def outcome(run: RunReport) -> str:
    return f"{run.outcome or 'pending'}{'' if run.counted else ' (not counted)'}"


def cause_and_flags(run: RunReport) -> str:
    return ", ".join(filter(None, (run.cause, *run.flags)))


def tokens(run: RunReport) -> str:
    usage = run.usage
    if usage.calls:
        text = " / ".join("unknown" if n is None else f"{n:,}" for n in (usage.input_tokens, usage.output_tokens))
    else:
        text = "no calls"
    return f"{text} ({labels(run)})" if labels(run) else text


def labels(run: RunReport) -> str:
    return ", ".join(name for name, applies in (("scripted", run.scripted), ("replayed", run.replay)) if applies)


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"


def cost(run: RunReport) -> str:
    if not run.usage.calls:
        return ""
    partial = run.usage.cost_usd and Flag.USAGE_INCOMPLETE in run.flags
    return f"{'at least ' if partial else ''}{dollars(run.usage.cost_usd)}"


def notices(report: Report) -> list[str]:
    """What a reader must know about the whole submission."""
    spend, said = report.spend, []
    spent = "Spent, with scripted tokens priced as real ones" if report.scripted else "Spent"
    if spend.max_usd is not None:
        over = f" Calls that were under way went {dollars(spend.overshoot_usd)} over." if spend.overshoot_usd else ""
        said.append(f"{spent}: {dollars(spend.cost_usd)}, against a cap of ${spend.max_usd:g}.{over}")
    elif spend.cost_usd:
        said.append(f"{spent}: {dollars(spend.cost_usd)}.")
    return said + [
        notice for notice, applies in ((SCRIPTED_NOTICE, report.scripted), (REPLAY_NOTICE, report.replayed)) if applies
    ]
