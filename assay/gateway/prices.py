"""What tokens cost: the user's prices first, then the table that ships with genai-prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

from assay.config.tools import Price
from assay.records.base import digest
from assay.records.run import Tokens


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

    def cost(self, tokens: Tokens, models: tuple[str, ...], url: str, hour_writes: int = 0) -> float | None:
        """Price the tokens under the first of the model's names that is known. None if none is."""
        if tokens == Tokens():
            return 0.0
        for model in models:
            if price := self.overrides.get(model):
                return _at_price(tokens, price)
        costs = (_from_table(tokens, model, url, hour_writes) for model in models if model)
        return next((cost for cost in costs if cost is not None), None)


def _at_price(tokens: Tokens, price: Price) -> float:
    return (
        tokens.input * price.input
        + tokens.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
        + tokens.output * price.output
    ) / 1e6


def _from_table(tokens: Tokens, model: str, url: str, hour_writes: int) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input + tokens.cache_read + tokens.cache_write,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=min(hour_writes, tokens.cache_write),
        output_tokens=tokens.output,
    )
    # A reseller's own price, else that of the model's maker, which is what a company's proxy pays.
    for provider_url in (url, None):
        try:
            return float(calc_price(usage, model, provider_api_url=provider_url).total_price)
        except LookupError:
            continue
    return None
