import pytest

from ari_shared.store.workload import shape_of

ROWS = "name,age\nAda,36\nBo,0\nCy,\n"


@pytest.mark.parametrize("saved", [ROWS.replace(",", ";"), f"sep=,\n{ROWS}", ROWS.replace("\n", "\r\n")])
def test_a_table_as_a_spreadsheet_saves_it_has_the_same_shape(saved):
    assert shape_of("data.csv", saved) == shape_of("data.csv", ROWS)
    assert shape_of("data.csv", saved).text.startswith("3 rows of 2 columns")


@pytest.mark.parametrize("saved", [f"Patients, in May, 2020\n{ROWS}", f"Patients,\n{ROWS}", f"{ROWS}From the ward\n"])
def test_a_table_with_a_title_or_a_note_is_given_no_number_of_rows(saved):
    assert shape_of("data.csv", saved).text == "5 lines"
