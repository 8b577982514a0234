import pytest

from proveout.definitions.price_file import load_own_prices
from proveout.home import Home
from proveout.prices import PriceList
from proveout.wire.calls import total_cost_usd
from proveout.wire.extraction import read_entry
from tests.support.wire import CHAT, MESSAGES, entry, sse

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


def test_fast_mode_and_searches_are_charged(prices):
    usage = {"input_tokens": 100_000, "output_tokens": 100_000}
    standard, fast = (
        total_cost_usd([priced(prices, "claude-opus-5", usage | {"speed": speed})]) for speed in ("standard", "fast")
    )
    assert fast == 2 * standard
    searches = {"input_tokens": 0, "output_tokens": 0, "server_tool_use": {"web_search_requests": 100}}
    assert total_cost_usd([priced(prices, "own-1", searches)]) == 1


def test_an_endpoint_that_leaves_the_cache_out_of_its_input_is_still_priced(prices):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 2_000_000}}
    (call,) = read_entry(entry(CHAT, {"model": "gpt-4o", "usage": usage}))
    assert total_cost_usd([prices.priced(call, None)]) == 2


def test_the_guess_for_a_call_without_usage_counts_reasoning_and_an_answer_that_nobody_awaited(prices):
    asked = {"model": "own-1", "max_tokens": 10_000}
    thought = entry(CHAT, sse({"choices": [{"delta": {"reasoning_content": "abc" * 10_000}}]}), asked)
    for one in (thought, entry(CHAT, "", asked, status=0, client_left=True)):
        assert prices.priced(read_entry(one)[0], None).guessed_cost_usd == pytest.approx(0.15, abs=0.001)
