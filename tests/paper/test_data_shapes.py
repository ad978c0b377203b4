import pytest

from ari_shared.store.workload import shape_of

ROWS = "name,age\nAda,36\nCy,\nBo,0\n"


@pytest.mark.parametrize(
    "saved", [ROWS.replace(",", ";"), f"sep=,\n{ROWS}", f"Patients in May\n\n{ROWS}", f"{ROWS}\nSource: the ward\n"]
)
def test_a_table_as_a_spreadsheet_saves_it_has_the_same_shape(saved):
    assert shape_of("data.csv", saved) == shape_of("data.csv", ROWS)
    assert shape_of("data.csv", saved).text.startswith("3 rows of 2 columns")


def test_a_first_row_of_data_is_not_shown_as_names():
    assert shape_of("data.csv", "Ada,36\nBo,0\n").text == "2 lines"
    assert shape_of("data.csv", "1,36\n2,0\n").text.startswith("2 rows of 2 columns")
