import pytest

from proveout.definitions.price_file import load_own_prices
from proveout.home import Home
from proveout.prices import PriceList
from proveout.wire.calls import total_cost_usd
from proveout.wire.extraction import read_entry
from tests.support.wire import MESSAGES, entry

WRITES = {
    "input_tokens": 0,
    "output_tokens": 0,
    "cache_creation_input_tokens": 1_000_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 600_000, "ephemeral_1h_input_tokens": 400_000},
}


@pytest.fixture
def prices(tmp_path):
    (tmp_path / "prices.yaml").write_text(
        "models:\n  own-*: {input: 3, output: 15}\n  gpt-4o: {input: 1, output: 1, cache_read: 0.5}\n"
    )
    return PriceList(load_own_prices({}, Home(tmp_path)))


def priced(prices, model, usage):
    (call,) = read_entry(entry(MESSAGES, {"type": "message", "model": model, "usage": usage}))
    return prices.priced(call, "https://gateway.example")


@pytest.mark.parametrize(("model", "cost"), [("own-1", 4.65), ("claude-sonnet-4-6", 4.65), ("nobodys", None)])
def test_one_hour_cache_writes_cost_more_and_an_unpriced_model_is_unknown(prices, model, cost):
    assert total_cost_usd([priced(prices, model, WRITES)]) == cost


def test_the_users_table_wins_and_the_rates_used_are_kept(prices):
    call = priced(
        prices, "gpt-4o", {"input_tokens": 1_000_000, "cache_read_input_tokens": 1_000_000, "output_tokens": 0}
    )
    price = call.charges[0].price
    assert (price.cost_usd, price.source, price.rates["cache_read_mtok"]) == (1.5, "own table", 0.5)


def test_an_advisors_tokens_are_charged_at_its_own_models_price(prices):
    def cost(advisor):
        step = {"type": "advisor_message", "model": advisor, "input_tokens": 1_000_000, "output_tokens": 0}
        return total_cost_usd(
            [priced(prices, "gpt-4o", {"input_tokens": 1_000_000, "output_tokens": 0, "iterations": [step]})]
        )

    assert (cost("own-1"), cost("nobodys")) == (4, None)
