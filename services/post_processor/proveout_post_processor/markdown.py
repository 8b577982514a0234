"""A report as Markdown."""

import re
from collections.abc import Iterable

from proveout.text import one_line
from proveout_post_processor.phrases import (
    budget_lines,
    capability_score,
    cause_and_flags,
    cost,
    notices,
    outcome,
    progress,
    score,
    suggested_budgets,
    tokens,
)
from proveout_post_processor.report import Report


def to_markdown(report: Report) -> str:
    title = f"{report.name} ({report.submission})" if report.name else report.submission
    lines = [f"# Proveout report: {as_text(title)}", ""]
    for notice in notices(report):
        lines += [f"> {as_text(notice)}", ""]
    summaries = {label: entry["summary"] for label, entry in report.by_profile.items()}
    rows = [*summaries.items(), *([("all", report.summary)] if len(summaries) > 1 else [])]
    lines += _table(
        ("Profile", "Score", "Capability score", "Passed", "Failed", "Error", "Cancelled", "Pending"),
        (
            (label, score(s), capability_score(s), s.passed, s.failed, s.error, s.cancelled, s.pending)
            for label, s in rows
        ),
    )
    for line in budget_lines(report):
        lines += ["", as_text(line)]
    if suggested := suggested_budgets(report):
        lines += ["", *_table(("Scenario", "Suggested wall_seconds"), suggested)]
    lines += ["", "## Runs", ""]
    lines += _table(
        ("Run", "Scenario", "Profile", "Outcome", "Cause", "Tokens in / out", "Cost", "Evidence"),
        (
            (
                r.id,
                r.scenario,
                r.profile,
                outcome(r),
                cause_and_flags(r),
                tokens(r),
                cost(r),
                "; ".join(filter(None, (r.evidence, *progress(r), *r.notes))),
            )
            for r in report.runs
        ),
    )
    return "\n".join(lines) + "\n"


def _table(headings: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> list[str]:
    body = (f"| {' | '.join(as_text(str(cell)) for cell in row)} |" for row in rows)
    return [f"| {' | '.join(headings)} |", f"|{'---|' * len(headings)}", *body]


def as_text(text: str) -> str:
    """Stays text: no markup, HTML, link, mention or new cell."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 600))
    # Hosts such as GitHub link these after undoing escapes, so they are split by a comment, which shows as nothing.
    return re.sub(r"(?<!\w)@(?=\w)|:(?=//)|(?<=www)\.|(?<=\\#)(?=\d)", r"\g<0><!---->", escaped)
