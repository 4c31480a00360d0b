"""Synthetic tables in which it is known whether shuffled folds inflate a score."""

import numpy as np
import pandas as pd


def table(rows, rng):
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(4), columns=list("abcd"))
    return frame.assign(y=frame["a"] + rng.normal(size=rows))


def as_classes(frame, share=0.4):
    return frame.assign(y=(frame["y"] > frame["y"].quantile(1 - share)) * 1)


def subjects(rng, n=150, visits=6, effect=1.5, blur=0.0, text=False):
    """Each subject has its own level of the target, and traits measured with some `blur`."""
    who = rng.permutation(np.repeat(np.arange(n), visits))
    frame = table(len(who), rng)
    traits = rng.normal(size=(n, 4))[who] + blur * rng.normal(size=(len(who), 4))
    frame[["t1", "t2", "t3", "t4"]] = traits.round(3)
    frame["y"] += effect * rng.normal(size=n)[who]
    return frame.assign(who=[f"P{k}" for k in who] if text else who)


def patients(rng, n=40, visits=30):
    """Only age and sex identify them."""
    frame = subjects(rng, n, visits).drop(columns=["t1", "t2", "t3", "t4"])
    who = frame["who"]
    return frame.assign(age=rng.integers(20, 80, n)[who], sex=rng.choice(["f", "m"], n)[who])


def towns(rng, n=40, rows=1200, effect=1.5):
    """A real effect, and a region and a code that follow from the town."""
    town, frame = rng.integers(0, n, rows), table(rows, rng)
    frame["y"] += effect * rng.normal(size=n)[town]
    region, code = rng.choice(list("NESW"), n), rng.choice(9000, n, replace=False)
    return frame.assign(town=[f"T{k}" for k in town], region=region[town], code=code[town])


def ages(rng, rows=1200, step=False):
    """Age matters, and is also given as a birth date and, roughly, as years of work."""
    frame, days = table(rows, rng), rng.integers(18 * 365, 80 * 365, rows)
    frame["y"] += 4 * (days > 65 * 365) if step else days / 3000
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta(days, "D")
    return frame.assign(born=born, worked=(days // 365 - rng.integers(16, 19, rows)))


def dated(rng, rows=1500, wander=0.0, trend=0.0, season=0.0, flip=False, days=1500):
    frame, day = table(rows, rng), np.sort(rng.integers(0, days, rows))
    frame["y"] += wander * rng.normal(size=days).cumsum()[day] + trend * day / days
    frame["y"] += season * np.sin(2 * np.pi * day / 365.25)
    frame["y"] -= flip * 3 * frame["a"] * (day > 0.6 * days)
    return frame.assign(day=pd.Timestamp("1990-01-01") + pd.to_timedelta(day, "D"))
