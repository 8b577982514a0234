"""How results are worded, the same in every format."""

from proveout_post_processor.report import RunReport, Summary

SCRIPTED_NOTICE = "Scripted model: the answers and token counts marked 'scripted' come from a script, not a real model."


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
    return f"{text} (scripted)" if run.scripted else text
