"""A long command's help, in sections, with its common flags first."""

from __future__ import annotations

import re
from typing import Any

import click

_OTHER = "Other options"
_SECTIONS = {
    "Columns": """target weight tenant label-separator numeric categorical text datetime vector
        ignore missing date-order decimal fold-spelling""",
    "Files": """format sheet encoding encoding-errors delimiter header header-line data-line
        quotes totals strict""",
    "Answers": "positive threshold min-confidence min-familiarity min-rows top explain ask",
    "Choosing a threshold": "min-precision min-recall miss-cost",
    "Scoring": "window warm-up shuffle holdout rival drift",
    "Late labels": """delay delay-column time time-format label-delay label-timeout default-label
        max-waiting max-correctable""",
    "Output": "json predictions curve every report events rate dead-letters keep",
    "Running": """follow until-idle no-learn checkpoint-events checkpoint-seconds keep-models
        source-is kafka-config metrics status-seconds workers scheduler""",
    "The model": """model load save classes pool half-life order kinds alpha priors unknown
        var-smoothing true-threshold""",
    "Text": "encoder vocabulary word-ngrams char-ngrams lowercase",
    "Limits": """max-vocabulary max-bytes max-classes max-features max-tenant-bytes
        max-token-length max-event-bytes max-body-bytes""",
}
_RANGE = re.compile(r"(?:; |  \[)[-+.\de<>=]*x[<>=][-+.\de<>=]*\]$")


class Sectioned(click.Command):
    """`common` names flags without their dashes, between spaces."""

    def __init__(self, *arguments: Any, common: str, **rest: Any) -> None:
        super().__init__(*arguments, **rest)
        self._sections = {"Common options": common, **_SECTIONS}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            parameter.opts[-1].lstrip("-"): _plainer(*record)
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx))
        }
        for title, names in [*self._sections.items(), (_OTHER, " ".join(records))]:
            if own := [records.pop(name) for name in names.split() if name in records]:
                with formatter.section(title):
                    formatter.write_dl(own)


def _plainer(flag: str, meaning: str) -> tuple[str, str]:
    """Without a number's range, which the error for a wrong one gives."""
    meaning = _RANGE.sub(lambda found: "]" * found[0].startswith(";"), meaning)
    return flag.replace("INTEGER RANGE", "N"), meaning
