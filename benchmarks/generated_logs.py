"""Made-up event logs, on which Grove's settings were chosen. Each has `time`, `label` (1 is rare) and `label_time`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

ROWS = 60_000
START = pd.Timestamp("2024-01-01")


def _log(days: np.ndarray, label: np.ndarray, delay: np.ndarray | float, **columns: np.ndarray) -> pd.DataFrame:
    time, label_time = (START + pd.to_timedelta(np.round(86_400 * own), "s") for own in (days, days + delay))
    return pd.DataFrame({"time": time, **columns, "label": label.astype(int), "label_time": label_time})


def _popular(rng: np.random.Generator, values: int, rows: int) -> np.ndarray:
    weights = rng.lognormal(0, 1, values)
    return rng.choice(values, rows, p=weights / weights.sum())


def _named(prefix: str, codes: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, codes.astype(str))


def _drawn(rng: np.random.Generator, log_odds: np.ndarray) -> np.ndarray:
    return rng.logistic(size=len(log_odds)) < log_odds


def returns(rng: np.random.Generator, rows: int = ROWS) -> pd.DataFrame:
    """Steady habits of customers and products. A return is known within days, and an order that is kept after 14."""
    days, customer, product = np.sort(rng.uniform(0, 400, rows)), _popular(rng, 4_000, rows), _popular(rng, 900, rows)
    price, cut, channel = (
        rng.lognormal(3, 1, 900)[product].round(2),
        rng.random(rows).round(2),
        rng.integers(3, size=rows),
    )
    habits = 1.2 * rng.normal(size=4_000)[customer] + 0.8 * rng.normal(size=900)[product]
    label = _drawn(rng, habits - 3.6 + (channel == 1) * (cut > 0.6) + 0.4 * np.log(price / 20))
    columns = {"customer": _named("c", customer), "product": _named("p", product), "channel": _named("via", channel)}
    return _log(days, label, np.where(label, rng.uniform(1, 14, rows), 14), **columns, price=price, cut=cut)


def outages(rng: np.random.Generator, rows: int = ROWS) -> pd.DataFrame:
    """Jobs fail while their host or its rack is ill, and at night. Hosts are named by whole numbers."""
    days, host = np.sort(rng.uniform(0, 90, rows)), _popular(rng, 300, rows)
    ill_host = (rng.random((300, 46)) < 0.03)[host, ((days + host / 150) // 2).astype(int)]
    ill_rack = (rng.random((15, 360)) < 0.02)[host % 15, (4 * days).astype(int)]
    size = rng.lognormal(0, 1, rows)
    label = _drawn(rng, 3.5 * ill_host + 3 * ill_rack + (days % 1 < 0.2) + 0.4 * np.log(size) - 4.5)
    return _log(days, label, rng.exponential(0.01, rows), host=host, rack=_named("r", host % 15), size=size)


def claims(rng: np.random.Generator, rows: int = ROWS) -> pd.DataFrame:
    """The row's own columns decide, by a rule that changes half way. History has nothing to add."""
    days, x, region = np.sort(rng.uniform(0, 1_500, rows)), rng.normal(size=(8, rows)), _popular(rng, 12, rows)
    rule = (
        x[0] * x[1] + 2 * (np.abs(x[2]) > 1.5) + np.where(days < 750, x[3], -x[3]) + rng.normal(size=12)[region] * x[4]
    )
    columns = {"agent": _named("a", _popular(rng, 2_000, rows)), "region": _named("r", region)}
    return _log(days, _drawn(rng, rule - 5), 20.0, **columns, **{f"x{at}": own for at, own in enumerate(x)})


def cards(rng: np.random.Generator, rows: int = 3 * ROWS) -> pd.DataFrame:
    """Fraud as Le Borgne et al. (2022) simulate it: large amounts, skimmed terminals and stolen cards."""
    span, customer = rows / 2_000, rng.choice(1_000, rows, p=rng.dirichlet(np.full(1_000, 3.0)))
    days, terminal = np.sort(rng.uniform(0, span, rows)), (2 * customer + rng.integers(70, size=rows)) % 2_000
    amount = np.abs(rng.uniform(5, 100, 1_000)[customer] * rng.normal(1, 0.5, rows))

    def is_within(length: int, values: int, a_day: float, value: np.ndarray) -> np.ndarray:
        start = rng.uniform(0, values / a_day, values)[value]
        return (start <= days) & (days < start + length)

    is_stolen = is_within(14, 1_000, 0.6, customer) & (rng.random(rows) < 1 / 3)
    label = is_stolen | is_within(28, 2_000, 0.4, terminal) | (amount > 220)
    amount = np.where(is_stolen, 5 * amount, amount).round(2)
    return _log(days, label, 7.0, customer=_named("c", customer), terminal=_named("t", terminal), amount=amount)


GENERATED: dict[str, Callable[..., pd.DataFrame]] = {make.__name__: make for make in (returns, outages, claims, cards)}
