"""Which spellings are one level of a category."""

from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.profiles import GAP_WORDS, ColumnProfile
from harness.text import label_key, spelling_key

FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y"], True)
FLAGS |= dict.fromkeys(["0", "false", "f", "no", "n"], False)
_SHORT_WORDS = {*FLAGS, "ok", "on", "off", "up"}
_MIN_SPELLING_ROWS = 10


def merge_spellings(texts: pd.Series, keys: pd.Series, rows: Array) -> pd.Categorical:
    """Each text's level: of the texts that share its key, the one with the most `rows`."""
    levels, _ = pd.factorize(keys, sort=True)
    spellings = pd.DataFrame({"level": levels, "text": texts, "rows": -rows})
    spellings = spellings[levels >= 0].sort_values(["level", "rows", "text"])
    shown = spellings.drop_duplicates("level")["text"]
    shown = shown.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return pd.Categorical.from_codes(levels, shown.to_numpy())


def case_variants(texts: pd.Series, keys: pd.Series) -> pd.DataFrame:
    """The `key` and the `spelling` of each text that differs from another in case alone."""
    shared = keys.notna() & keys.duplicated(keep=False)
    variants = pd.DataFrame({"key": keys[shared], "spelling": texts[shared].map(spelling_key)})
    return variants[variants.groupby("key")["spelling"].transform("nunique") > 1]


def is_plain_word(spelling: str) -> bool:
    """`Bad` and `BAD` are a word as people type it. `Aa` and `AaBbCc` may be codes."""
    lower = spelling.lower()
    usual_case = spelling in (lower, spelling.upper(), spelling.title(), spelling.capitalize())
    return usual_case and (len(set(lower)) > 2 or lower in _SHORT_WORDS)


def case_tells_outcome(rows: pd.DataFrame) -> bool:
    """Does a row's `spelling` say more about its `outcome` than its `key` does? A G-test."""
    from scipy.stats import chi2

    def sizes(*columns: str) -> pd.Series:
        return rows.groupby(list(columns))["outcome"].transform("size")

    rows = rows[sizes("spelling") >= _MIN_SPELLING_ROWS]
    freedom = (rows["spelling"].nunique() - rows["key"].nunique()) * (rows["outcome"].nunique() - 1)
    if freedom <= 0:
        return False
    given_spelling = sizes("spelling", "outcome") / sizes("spelling")
    gain = np.log(given_spelling / (sizes("key", "outcome") / sizes("key")))
    # On many rows, a difference too small to matter is still significant.
    return bool(gain.mean() > 0.005 and 2 * gain.sum() > chi2.isf(1e-6, freedom))


def respell(values: pd.Series, trained: ColumnProfile, restore_gaps: bool) -> pd.Series:
    """Spell each level as training did. Unseen levels stay as they are."""
    keys: list[Callable[[str], Hashable]] = [spelling_key, label_key, _without_stop, _number]
    if all(label_key(level) in FLAGS or level in GAP_WORDS for level in trained.levels):
        keys.append(lambda text: FLAGS.get(label_key(text)))
    names: dict[str, str | None] = {
        name: name for name in values.cat.categories if name in trained.levels
    }
    for key in keys:
        if unmatched := [name for name in values.cat.categories if name not in names]:
            levels = _by_key(list(trained.levels), key)
            names |= {name: levels[key(name)] for name in unmatched if key(name) in levels}

    # pandas reads the label `None` as a gap, in training's table or in this one.
    words = [level for level in trained.levels if level in GAP_WORDS]
    gap = words[0] if restore_gaps and len(words) == 1 and not trained.gaps else None
    spelt = [names.get(name, gap if name in GAP_WORDS else name) for name in values.cat.categories]
    respelt = pd.Categorical(pd.array([*spelt, gap], dtype="str"))
    return pd.Series(respelt.take(values.cat.codes.to_numpy()), name=values.name)


def _by_key(levels: list[str], key: Callable[[str], Hashable]) -> dict[Hashable, str]:
    """The levels that a key singles out."""
    keys = list(map(key, levels))
    counts = Counter(keys)
    return {
        k: level for k, level in zip(keys, levels, strict=True) if counts[k] == 1 and k is not None
    }


def _without_stop(text: str) -> str:
    return label_key(text).removesuffix(".")


def _number(text: str) -> float | None:
    """pandas reads the code `1.50` as 1.5."""
    return float(text) if "." in text and text.replace(".", "", 1).isdecimal() else None
