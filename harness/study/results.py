"""Reading a table of a results folder."""

import io

import pandas as pd


def read_table(name: str, content: bytes) -> pd.DataFrame:
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(content))
    texts = {"dataset": str, "model": str, "value": str}
    table = pd.read_csv(io.BytesIO(content), dtype=texts, keep_default_na=False, na_values=[""])
    for column in ("dataset", "model"):
        table[column] = table[column].str.replace(r"^'([-+=@])", r"\1", regex=True)
    return table
