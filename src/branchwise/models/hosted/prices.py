"""List prices, from the table that ships inside genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from typing import NamedTuple

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import TieredPrices

from branchwise.models.protocol import Price


class Listing(NamedTuple):
    price: Price | None = None
    tier_starts: tuple[int, ...] = ()  # the prompt lengths at which a higher price starts


def look_up(provider: str, name: str) -> Listing:
    """The model's list price, or an empty `Listing` if it has none."""
    try:
        _, model = get_snapshot().find_provider_model(name, None, provider, None)
    except LookupError:
        return Listing()
    prices = model.get_prices(datetime.now(UTC))
    rates, tier_starts = [], list[int]()
    # OpenAI caches a prompt unasked, and for some models charges more to do so.
    cached_rate = getattr(prices, "cache_write_mtok", None) if provider in ("openai", "azure") else None
    for rate in (cached_rate or prices.input_mtok, prices.output_mtok):
        if rate is None:
            return Listing()
        if isinstance(rate, TieredPrices):
            tier_starts += (tier.start for tier in rate.tiers)
            rate = rate.base
        rates.append(float(rate))
    return Listing(Price(*rates), tuple(tier_starts))
