"""Numbers, dates, labels and layouts as people and their programs save them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.columns import Column, ColumnReader
from harness.data.files import read_file
from harness.data.grid import RawTable
from harness.errors import InputError
from harness.spec.schema import DatasetSpec, Reading
from harness.text import decode
from tests.helpers import loans, prepared


def column(values, like=None, **keys):
    table = RawTable.of(pd.DataFrame({"c": values}))
    return ColumnReader(table, Reading(**keys)).read("c", like)[0]


@pytest.fixture
def read(tmp_path):
    def read(text, **keys):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        spec = DatasetSpec(name="a", target="y", **keys)
        reader = ColumnReader(read_file(tmp_path / "a.csv", spec, ["y"]), spec)
        names = [name for name in reader.table.frame if name not in spec.drop]
        return pd.DataFrame({name: reader.read(name)[0] for name in names})

    return read


@pytest.mark.parametrize("sign", "€₹−£")
def test_valid_utf8_is_utf8(sign):
    text = "amount,y\n" + "".join(f'"{sign}{n * 977:,}.00",no\n' for n in range(400))
    assert decode(text.encode()) == text


@settings(max_examples=25)
@given(
    st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=10),
    st.sampled_from(["$({})", "(${})", "{}-", "{} €-", "$ ({}) ", "−€{}", "({} €)"]),
    st.sampled_from(["$-", " $ -   ", "- €", "0.00"]),
)
def test_accounting_forms(cents, negative, zero):
    forms = {-1: negative, 0: zero, 1: "${}"}
    texts = [forms[np.sign(n)].format(f"{abs(n) / 100:,.2f}") for n in cents]
    assert column(texts).tolist() == [n / 100 for n in cents]


def test_signs_that_are_not_accounting():
    assert column(["1-", "1", "2+", "2-", "3+", "2"]).dtype == "category"
    assert column(["(5%)", "(5)%", "5%-", "5 %"]).tolist() == [-0.05, -0.05, -0.05, 0.05]
    assert column(["5", "-"]).isna().tolist() == [False, True]


def test_a_column_of_percentages_may_lack_some_signs():
    assert column(["50%", "40%", "45", "25%"]).tolist() == [0.5, 0.4, 0.45, 0.25]


@pytest.mark.parametrize("drop", [[], ["other"]])
@pytest.mark.parametrize("other", ["1,3", "2,1"])
def test_a_list_or_a_code_does_not_decide_the_decimal_mark(read, drop, other):
    rows = "".join(f'"{n},069","{other if n % 2 else 1}",1\n' for n in range(1, 40))
    assert read(f"a,other,y\n{rows}", drop=drop)["a"][33] == 34069


def test_measurements_beside_an_unclear_column_decide_unless_dropped(read):
    text = "a;b;y\n" + "".join(f"1,{n:03};{n},5;1\n" for n in range(40))
    assert read(text)["a"][7] == 1.007
    with pytest.raises(InputError, match="`decimal"):
        read(text, drop="b")


def test_small_whole_numbers_show_that_a_mark_parts_thousands():
    amounts = [*range(300, 40_000, 233)]
    assert column([f"{n:,}" for n in amounts]).tolist() == amounts


@pytest.mark.parametrize(
    "text",
    [
        "13SEP2022:00:30:00",
        "13SEP22:00:30:00",
        "13SEP2022:00:30",
        "13SEP2022:00:30:00.000",
        "13-SEP-22 12.30.00.000000 AM",
        "13-SEP-2022 12.30.00.000000000 AM +02:00",
        "13-SEP-22 12.30.00.000000 AM AMERICA/NEW_YORK",
        "2022-09-13-00.30.00.000000",
        "2022-09-13T00:30:00+01:00",
        "2022-09-13 00:30:00.000 -0800",
        "2022-09-13 00:30:00 CEST",
        "13/09/2022 00:30 +01",
        "Tue, 13 Sep 2022 00:30:00 +0200",
    ],
)
def test_timestamps_keep_their_own_day_and_hour(text):
    assert column([text]).tolist() == [pd.Timestamp("2022-09-13 00:30")]


def test_zoned_columns_keep_their_own_day_except_for_older_models():
    local = pd.Series(pd.to_datetime(["2023-01-01", "2023-07-01"]))
    zoned = local.dt.tz_localize("Europe/Berlin")
    arrow = zoned.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin")))
    for values in (zoned, arrow, zoned.astype(object), zoned.astype("str")):
        assert column(values).tolist() == local.tolist()
        assert column(values, Column("c", "date")).dt.hour.tolist() == [23, 22]


def test_sort_codes_are_not_dates():
    assert column(["21-47-78", "20-11-45", "31-95-27", "09-01-28"]).dtype == "category"
    assert column(["31-12-27", "01-02-28"]).dt.month.tolist() == [12, 2]


def test_two_digit_birth_years():
    born = ["25/12/38", "01/02/55", "01/02/04"]
    with pytest.raises(InputError, match=r"`earliest_year: {'c': 1920}`"):
        column(born)
    assert column(born, earliest_year={"c": 1920}).dt.year.tolist() == [1938, 1955, 2004]


@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "str"])
def test_compact_dates(dtype):
    dates = column(pd.Series([20200131, 19991201, 20240229, 0]).astype(dtype))
    assert (
        dates.tolist() == pd.to_datetime(["2020-01-31", "1999-12-01", "2024-02-29", None]).tolist()
    )


@pytest.mark.parametrize(
    "numbers",
    [range(20200101, 20200201), [20000000, 20100000, 19500000], [10000101, 10000102, 10000103]],
)
def test_other_eight_digit_numbers_stay_numbers(numbers):
    assert column(list(numbers)).tolist() == list(numbers)


@pytest.mark.parametrize("cut_off", [20230101, 20230000, "2023-01-01"])
def test_a_cut_off_among_compact_dates(cut_off):
    days = pd.date_range("2022-01-01", periods=400).strftime("%Y%m%d").astype(int)
    result = prepared(loans().assign(day=days), "status", time="day", holdout=cut_off)
    assert (len(result.data), len(result.holdout)) == (365, 35)


@pytest.mark.parametrize(
    "text",
    [
        '"a" "town" "y"\n"1" 1.5 "New York" 0\n"7" NA "Bern" 1\n"3" 3 "Bern" 1\n',
        '"a" "town" "y"\n1.5 "New York" 0\nNA "Bern" 1\n3 "Bern" 1\n',
        'a town y\n1 1.5 "New York" 0\n2 NA Bern 1\n3 3 Bern 1\n',
        "a\ttown\ty\n1\t1.5\tNew York\t0\n2\tNA\tBern\t1\n3\t3\tBern\t1\n",
        "a,town,y\nkg,,\n1.5,New York,0\n,Bern,1\n3,Bern,1\n",
        "a,town,y\n[%],[text],-\n1.5,New York,0\n,Bern,1\n3,Bern,1\n",
        "a,town,y\nm/s,name,flag\n1.5,New York,0\n,Bern,1\n3,Bern,1\n",
    ],
)
def test_write_table_and_rows_of_units(read, text):
    pd.testing.assert_frame_equal(read(text), read("a,town,y\n1.5,New York,0\n,Bern,1\n3,Bern,1\n"))


@pytest.mark.parametrize(
    ("last", "rows"),
    [("Average,5,1", 4), ("Total,5,1", 4), ("Average,3.0,0.67", 3), ("Total,9,2\nMean,3,0.7", 3)],
)
def test_a_footer_must_add_up(read, last, rows):
    assert len(read(f"rating,a,y\nGood,1,0\nPoor,2,1\nGood,6,1\n{last}\n")) == rows


@pytest.mark.parametrize(
    ("form", "warned"), [("8{}xx", False), ("18.{}.00", False), ("{} kg", True)]
)
def test_only_measures_get_advice_about_units(form, warned):
    table = RawTable.of(pd.DataFrame({"c": [form.format(n) for n in range(20, 50)]}))
    ColumnReader(table, Reading()).read("c")
    assert (len(table.warnings), table.notes) == (warned, [])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.cut([1, 5, 9], [0, 5, 10]), ["(0, 5]", "(0, 5]", "(5, 10]"]),
        (pd.arrays.IntervalArray.from_tuples([(0, 5), None]), ["(0.0, 5.0]", None]),
        (pd.arrays.SparseArray([0, 2.5, np.nan], fill_value=0), [0, 2.5, None]),
        (pd.arrays.SparseArray([True, False]), ["True", "False"]),
        (pd.array([1, None], "Int8"), [1, None]),
        (pd.array([1.5, None], "Float32"), [1.5, None]),
        (pd.array([True, None], "boolean"), ["True", None]),
        (pd.array(["a", None], "string"), ["a", None]),
        (pd.array([1, None], "int32[pyarrow]"), [1, None]),
        (pd.array([Decimal("1.250"), None], pd.ArrowDtype(pa.decimal128(5, 3))), [1.25, None]),
        (pd.array([0, None], "date32[pyarrow]"), [pd.Timestamp(0), None]),
        (pd.array([86400, None], "duration[s][pyarrow]"), [1, None]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_a_dataframes_own_types(values, expected):
    assert [None if pd.isna(value) else value for value in column(values)] == expected


def genotypes(effect):
    rng = np.random.default_rng(0)
    gene = rng.choice(["AA", "Aa", "aa"], 600)
    y = effect * (gene == "aa") + rng.normal(size=600)
    return pd.DataFrame({"gene": gene, "age": rng.normal(size=600), "y": y})


def test_case_that_tells_the_outcome_is_settled_in_the_spec():
    with pytest.raises(InputError, match=r"AA, Aa, aa.*`case_sensitive: {gene: true}`"):
        prepared(genotypes(1))
    apart = prepared(genotypes(1), case_sensitive={"gene": True}).data.features["gene"]
    assert apart.tolist() == genotypes(1)["gene"].tolist()
    assert "gene" not in prepared(genotypes(1), case_sensitive={"gene": False}).data.features


def test_a_setting_for_an_unknown_column_is_refused():
    with pytest.raises(InputError, match="Did you mean 'gene'"):
        prepared(genotypes(0), case_sensitive={"genes": True})


def test_a_target_of_codes_is_settled_in_the_spec():
    with pytest.raises(InputError, match=r"different classes.*`case_sensitive"):
        prepared(genotypes(1), "gene")
    data = prepared(genotypes(1), "gene", case_sensitive={"gene": True}).data
    assert data.labels == ("AA", "Aa", "aa")


@pytest.mark.parametrize("seed", range(5))
def test_sloppy_spellings_give_the_clean_data(seed):
    rng, clean = np.random.default_rng(seed), loans(seed=seed).assign(sex=["m", "f"] * 200)
    sloppy = clean.copy()
    for name in ("home", "sex", "status"):
        how = rng.integers(0, 6, len(clean))
        text = clean[name]
        sloppy[name] = text.mask(how == 0, text.str.upper()).mask(how == 1, text.str.title() + " ")
    assert prepared(sloppy, "status").data.fingerprint == prepared(clean, "status").data.fingerprint
