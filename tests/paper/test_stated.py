"""What the goal, the code and the machine state is no result, and nothing else passes for it."""

import pytest

from ari_paper.science.numbers import Settings
from ari_shared.contracts.jobs import Hardware
from ari_shared.science.listed import listed_in

BENCH = """\
'''Times the tables in several formats.'''
SOLVERS = {"lu": 1, "qr": 2, "cg": 3}
for style in ("simple", "github", "grid", "html"):
    errors = run(style)
"""


@pytest.fixture
def settings(layout):
    stated = {
        "goal": "Make tabulate 0.9.0 faster, with an accuracy 0.95 or more.",
        "packages": ["xgboost 2.1.4"],
        "hardware": [Hardware(compilers={"python3": "3.11.2"})],
        "constants": [20, 1000],
        "listed": listed_in([BENCH, "not python ("]),
    }
    return Settings(layout.context.model_copy(update=stated))


@pytest.mark.parametrize(
    "sentence",
    [
        "We study tabulate 0.9.0.",
        "We make version 0.9.0 of `tabulate` faster.",
        "We use Tabulate v0.9, XGBoost 2.1 and Python 3.11.2.",
        "It runs on Python 3.11.",
        "We render each table in four formats.",
        "We try three solvers and four output styles.",
        "We render each table in [[setting: 4]] formats.",
    ],
)
def test_a_version_and_the_length_of_a_list_may_stand_anywhere(settings, sentence):
    assert settings.faults(sentence, describes=False) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "We study tabulate 0.9.1.",
        "We study tabulate 0.9.0.1.",
        "We use XGBoost 2.2.",
        "It has an accuracy 0.95.",
        "Its error is 2.1.",
        "This makes XGBoost 2.1 times as fast.",
        "It gives Python 3.11 s.",
        "We render each table in five formats.",
        "It made four errors.",
        "It is faster in four formats.",
        "Four formats improved.",
        "It wins in [[setting: 4]] formats.",
        "So [[best vs baseline]] in all four formats.",
        "It matches in three of the four formats.",
    ],
)
def test_a_result_does_not_pass_for_one(settings, sentence):
    assert settings.faults(sentence, describes=False)


@pytest.mark.parametrize(
    ("sentence", "is_result"),
    [
        ("A test draws [[setting: 20]] blocks of [[setting: 1000]] small tables.", False),
        ("We train on [[setting: 20]] batches of [[setting: 1000]].", False),
        ("It failed on [[setting: 20]] batches of [[setting: 1000]].", True),
        ("We saw it in [[setting: 20]] blocks of the [[setting: 1000]].", True),
        ("We saw it in [[setting: 20]] tables of [[setting: 1000]].", True),
    ],
)
def test_the_size_of_a_group_is_no_share(settings, sentence, is_result):
    assert bool(settings.faults(sentence)) == is_result
