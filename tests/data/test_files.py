import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.columns import Column, ColumnReader
from harness.data.dates import as_days
from harness.data.files import read_file
from harness.data.grid import RawTable
from harness.errors import InputError
from harness.spec.schema import Reading

CLEAN = (
    "amount,rate,town,status\n1200.5,0.1,Zürich,bad\n30,0.25,None,good\n,0.5,NA,good\n"
    "-7,1,Bern,bad\n"
)
SEMICOLONS = CLEAN.replace(",", ";")


def read(path, **keys):
    reader = ColumnReader(read_file(path, Reading(**keys), ["status"]), Reading(**keys))
    return pd.DataFrame({name: reader.read(name)[0] for name in reader.table.frame})


def column(texts, **keys):
    table = RawTable.of(pd.DataFrame({"c": pd.Series(texts, dtype="str")}))
    return ColumnReader(table, Reading(**keys)).read("c")[0]


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    return read(tmp_path / "clean.csv")


def test_none_and_na_are_categories(clean):
    assert clean["town"].tolist() == ["Zürich", "None", "NA", "Bern"]
    np.testing.assert_equal(clean["amount"].to_numpy(), [1200.5, 30, np.nan, -7])


@pytest.mark.parametrize(
    ("name", "content"),
    {
        "semicolons.csv": SEMICOLONS.encode(),
        "decimal-commas.csv": SEMICOLONS.replace(".", ",").replace("1200", "1.200").encode(),
        "tabs.tsv": CLEAN.replace(",", "\t").encode(),
        "spaced.csv": CLEAN.replace(",", ", ").encode(),
        "windows.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "latin.csv": CLEAN.encode("latin-1"),
        "unicode.txt": CLEAN.encode("utf-16"),
        "packed.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
        "titled.csv": f"Loan book\nExported 2024\n\n{CLEAN}\nSource: the bank\n".encode(),
        "padded.csv": f"Loan book,,,\n,,,\n{CLEAN},,,\nTotal,1.85,,\n".encode(),
        "trailing.csv": CLEAN.replace("\n", ",\n").encode(),
        "two-headers.csv": f"X1,X2,X3,Y\n{CLEAN}".encode(),
        "formatted.csv": CLEAN.replace("1200.5", '"$1,200.50"')
        .replace("0.25", "25%")
        .replace("\n,", "\nN/A,")
        .encode(),
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, clean, name, content):
    (tmp_path / name).write_bytes(content)
    pd.testing.assert_frame_equal(read(tmp_path / name), clean)


def test_excel_parquet_and_arff(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        clean.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    clean.to_parquet(tmp_path / "table.parquet")
    for name in ("book.xlsx", "table.parquet"):
        pd.testing.assert_frame_equal(read(tmp_path / name), clean)
    (tmp_path / "a.arff").write_text(
        "% note\n@relation r\n@attribute n numeric\n@attribute status {'1','no way',never}\n"
        "@data\n1,'1'\n?,'no way'\n2,?\n"
    )
    table = read(tmp_path / "a.arff")
    assert list(table["status"].cat.categories) == ["1", "no way"]
    assert table.isna().sum().tolist() == [1, 1]


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    (tmp_path / "a.data").write_text("39, State, 1\n50, ?, 0\n38, Private, 1\n")
    table = read(tmp_path / "a.data")
    assert table["column_1"].tolist() == [39, 50, 38]
    assert table["column_2"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.replace("30,", "30,9,"), "line 3"),
        (CLEAN + "5,0.1,Bern", "line 6"),
        (CLEAN.replace("30,", "soon,"), "`missing: \\['soon'\\]`"),
        (CLEAN.replace("rate", "amount"), "called 'amount'"),
        ("a;status\n1,200;x\n3,400;y\n", "`decimal"),
        ("a,status\n01/02/2024,x\n03/04/2024,y\n", "`dayfirst"),
        ("a,status\n", "no data rows"),
        ('a,status\n1,x\n2,"y\n3,x\n4,y\n', "not closed"),
        (CLEAN + '"8,1,Bern,bad\n9,1,Bern,bad\n', "not closed"),
        ("a,status\n01/25/45,x\n03/04/55,y\n", "century"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content, "utf-8")
    with pytest.raises(InputError, match=expected):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%d.%m.%y",
        "%m/%d/%y %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_date_spellings(form):
    dates = pd.to_datetime(["2024-02-01", "2023-12-25", None])
    assert column(dates.strftime(form)).tolist() == dates.tolist()


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_number_spellings(cents, marks):
    texts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert column(texts).tolist() == [value / 100 for value in cents]


def test_labels_merge_and_the_specs_missing_values_apply():
    assert column(["Bad", "bad ", "bad", "GOOD"]).tolist() == ["bad", "bad", "bad", "GOOD"]
    assert column(["-200,0", "1,5"], missing=[-200]).isna().tolist() == [True, False]


@pytest.mark.parametrize("last", ["average,1,2,3\naverage,4,5,6", "x,1,2,3\nNew York,1,,"])
def test_real_rows_are_not_taken_for_footers_or_headers(tmp_path, last):
    rows = "x,unknown,unknown,unknown\n" + "x,1,2,3\n" * 5
    (tmp_path / "a.csv").write_text(f"grade,a,b,status\n{rows}{last}\n")
    assert len(read(tmp_path / "a.csv", missing=["unknown"])) == 8


def test_a_later_file_keeps_the_decimal_mark_of_training():
    reader = ColumnReader(RawTable.of(pd.DataFrame({"c": ["8.559"]})), Reading())
    assert reader.read("c", Column("c", "number", decimal=","))[0].tolist() == [8559]


def test_months_and_dates_that_mean_never():
    assert column(["Dec-11", "Mar-98"]).tolist() == pd.to_datetime(["2011-12", "1998-03"]).tolist()
    assert as_days(column(["1970-01-02", "9999-12-31"])).tolist() == [1, 2932896]
