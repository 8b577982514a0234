"""A user's own price table."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import NonNegativeFloat

from proveout.definitions.document import Document, FileModel
from proveout.home import Home

PRICES_SETTING = "PROVEOUT_PRICES"
# Anthropic's rule, and it alone charges by these two lifetimes.
_WRITE_MULTIPLIERS = {"cache_write": 1.25, "cache_write_1h": 2.0}


class RatesFile(FileModel):
    """In dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    cache_write_1h: NonNegativeFloat | None = None
    web_search: NonNegativeFloat = 10
    """For a thousand searches that the provider runs."""


class PriceFile(FileModel):
    models: dict[str, RatesFile]


def load_own_prices(environment: Mapping[str, str], home: Home) -> dict[str, dict[str, float]]:
    chosen = environment.get(PRICES_SETTING)
    if not chosen and not home.prices.exists():
        return {}
    table = {}
    for model, written in Document.load(Path(chosen) if chosen else home.prices).parse(PriceFile).models.items():
        rates = {name: written.input * multiplier for name, multiplier in _WRITE_MULTIPLIERS.items()}
        rates |= written.model_dump(exclude_none=True, exclude={"web_search"})
        table[model] = {f"{name}_mtok": rate for name, rate in rates.items()} | {
            "web_searches_kcount": written.web_search
        }
    return table
