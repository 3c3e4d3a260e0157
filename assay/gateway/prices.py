"""What tokens cost: the user's prices first, then the table that ships with genai-prices."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from assay.config.tools import Price
from assay.records.base import digest
from assay.records.run import Tokens

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


# Against the price of an ordinary write, which is 1.25 times that of input: 2 and 2.5 times input.
_HOUR_FACTOR, _TWELVE_HOUR_FACTOR = 1.6, 2.0
_BEDROCK_NAME = re.compile(r"(^|[./])anthropic\.claude-")
# The table has Vertex's global prices. From Claude 4.5 on, every other location costs a tenth more.
_VERTEX_REGION = re.compile(r"/projects/[^/]+/locations/(?!global\b)")
_DEARER_IN_A_REGION = re.compile(r"claude-[a-z]+-(4-[5-9]\b|[5-9]\b|[1-9]\d\b)")
_REGION_FACTOR = 1.1


class LongWrites(NamedTuple):
    """Those of a call's cache writes that are kept for longer, and cost more."""

    hour: int = 0  # Anthropic's
    twelve_hours: int = 0  # OpenAI's


_NO_LONG_WRITES = LongWrites()


@dataclass(frozen=True)
class Prices:
    overrides: Mapping[str, Price] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """A release of the table is fixed, and dates each price within it, so this pins every cost."""
        table = f"genai-prices {version('genai-prices')}"
        return f"{table} with overrides {digest(dict(self.overrides))[:8]}" if self.overrides else table

    def knows(self, model: str, url: str) -> bool:
        return self.cost(Tokens(input=1), (model,), url) is not None

    def cost(
        self, tokens: Tokens, models: tuple[str, ...], url: str, long: LongWrites = _NO_LONG_WRITES
    ) -> float | None:
        """Price the tokens under the first of the model's names that is known. None if none is."""
        if tokens == Tokens():
            return 0.0
        long = LongWrites(*(min(each, tokens.cache_write) for each in long))
        for model in models:
            if price := self.overrides.get(model):
                return _at_price(tokens, price, long)
        # Bedrock's own name tells a global price from a regional one, which the name in its reply does not.
        named = sorted(filter(None, models), key=lambda model: not _BEDROCK_NAME.search(model))
        costs = (_from_table(tokens, model, url, long) for model in named)
        return next((cost for cost in costs if cost is not None), None)


def context_tokens(model: str, url: str) -> int | None:
    """The size of the model's context, where the table has it."""
    found = _look_up(model, url, input_tokens=1)
    return found.model.context_window if found else None


def _at_price(tokens: Tokens, price: Price, long: LongWrites) -> float:
    premium = long.hour * (_HOUR_FACTOR - 1) + long.twelve_hours * (_TWELVE_HOUR_FACTOR - 1)
    return (
        tokens.input * price.input
        + tokens.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
        + premium * (price.cache_write or 0)
        + tokens.output * price.output
    ) / 1e6


def _from_table(tokens: Tokens, model: str, url: str, long: LongWrites) -> float | None:
    prompt = tokens.input + tokens.cache_read + tokens.cache_write
    found = _look_up(
        model,
        url,
        input_tokens=prompt,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=long.hour,
        output_tokens=tokens.output,
    )
    if found is None:
        return None
    cost = float(found.total_price)
    if _VERTEX_REGION.search(url) and _DEARER_IN_A_REGION.match(model):
        cost *= _REGION_FACTOR
    # The table has no 12-hour rate. That of an ordinary write depends on the length of the whole prompt.
    if long.twelve_hours and (
        written := _look_up(model, url, input_tokens=prompt, cache_write_tokens=prompt)
    ):
        cost += float(written.total_price) / prompt * long.twelve_hours * (_TWELVE_HOUR_FACTOR - 1)
    return cost


def _look_up(model: str, url: str, **counts: int) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    if _BEDROCK_NAME.search(model):  # also through a private link or a proxy
        with suppress(LookupError):
            return calc_price(Usage(**counts), model.rpartition("/")[2], provider_id="aws")
    # A reseller's own price, else that of the model's maker, which is what a company's proxy pays.
    for provider_url in (url, None):
        try:
            return calc_price(Usage(**counts), model, provider_api_url=provider_url)
        except LookupError:
            continue
    return None
