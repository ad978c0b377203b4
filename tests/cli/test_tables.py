"""The one reader of tables, on files as people and spreadsheets save them."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_shared.base.errors import BadInput
from ari_shared.base.tables import numbers, read_table

SPELLINGS = {
    "plain": "name,time\ncafé,1230.5\nb,-2.25\n",
    "semicolons and decimal commas": "name;time\r\ncafé;1230,5\r\nb;-2,25\r\n",
    "grouped with points": "name;time\ncafé;1.230,5\nb;-2,25\n",
    "grouped with spaces": "name;time\ncafé;1\xa0230,5\nb;-2,25\n",
    "grouped with commas": 'name,time\ncafé,"1,230.5"\nb,-2.25\n',
    "quoted decimal commas": 'name,time\ncafé,"1230,5"\nb,"-2,25"\n',
    "tabs": "name\ttime\ncafé\t1230,5\nb\t-2,25\n",
    "a stated separator": "sep=;\nname;time\ncafé;1230.5\nb;-2.25\n",
    "title and blank rows": "Results of May\n\nname,time\n\ncafé,1230.5\n,\nb,-2.25\n\nSource: the lab\n",
    "padded title rows": "Results, final;;\n;;\nname;time;\ncafé;1230,5;\nb;-2,25;\n",
    "Markdown": "| name | time |\n|:---|---:|\n| café | 1230.5 |\n| b | **-2.25** |\n",
    "a repeated header": "name, time\ncafé, 1230.5\nname, time\nb, -2.25\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(spelling, encoding):
    table = read_table("t.csv", SPELLINGS[spelling].encode(encoding))
    assert table == {"name": ["café", "b"], "time": ["1230.5", "-2.25"]}


def test_shift_jis_and_wide_digits():
    table = read_table("t.csv", "測定結果の一覧\n手法,時間\n基準となる実装,１２.５\n改良した実装,3\n".encode("cp932"))
    assert table == {"手法": ["基準となる実装", "改良した実装"], "時間": ["12.5", "3"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\nx;1,234\n", "line 2: 1,234 may be 1234 or 1.234"),
        ("a;b\nx;1.234\n", "line 2: 1.234 may be 1.234 or 1234"),
        ("a;b\nx;1,5\ny;2.5\n", "mixes decimal marks: 1,5 on line 2 but 2.5 on line 3"),
        ("a,b\nx,1,5\ny,2,5\n", "line 2 has 3 cells, but the header on line 1 has 2"),
        ("time\n1,5\n2,5\n", "two columns or one number"),
        ("name,time\nnaïve\0,1.5\nblocked,2.5\n", "not text"),
        ("a,a\n1,2\n", "two columns a"),
        ('a,b\n"x,1\ny,2,3\n', "never closed"),
    ],
)
def test_what_could_mean_two_things_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        read_table("t.csv", text.encode())


def test_other_cells_or_the_user_settle_the_decimal_mark():
    assert read_table("t.csv", b"a;b\n1.234;0,5\n")["a"] == ["1234"]
    assert read_table("t.csv", b"a;b\nx;1,234\n", "comma")["b"] == ["1.234"]
    assert read_table("t.csv", b"a,b\nx,1.234\n")["b"] == ["1.234"]
    assert read_table("t.csv", b"a,b\n,[ms]\nx,2\n") == {"a": ["x"], "b (ms)": ["2"]}
    assert read_table("t.csv", b"a,b\nx,93.1%\n")["b (%)"] == ["93.1"]
    assert read_table("t.csv", b"a;b\nx;12,5 ms\ny;NA\n")["b (ms)"] == ["12.5", "NA"]
    assert read_table("t.csv", b"a,b\nx,12 ms\ny,1 s\n")["b"] == ["12 ms", "1 s"]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from(".,"))
def test_numbers_come_back_as_they_were_written(values, delimiter, mark):
    text = io.StringIO()
    rows = [["x", repr(value).replace(".", mark)] for value in [0.5, *values]]
    csv.writer(text, delimiter=delimiter).writerows([["name", "value"], *rows])
    assert numbers(read_table("t.csv", text.getvalue().encode())["value"]) == [0.5, *values]


@given(st.text('ab1.,;"\t\n#% ', max_size=30))
def test_any_text_is_a_table_or_bad_input(text):
    with suppress(BadInput):
        assert len({len(cells) for cells in read_table("t.csv", text.encode()).values()}) <= 1
