"""A true value under another configuration's name is false. latency_ms is 30.0, 12.5 and 33.0; threads are all 4."""

import pytest

from tests.support.gate import check, errors, value

PLAIN, TILED = value("latency_ms", 1), value("latency_ms", 2)


def row(label, heading="Latency (ms)"):
    return f"\\begin{{tabular}}{{lr}}Config. & {heading} \\\\\n{label} &\n12.5{TILED}\\\\\\end{{tabular}}"


@pytest.mark.parametrize(
    "body",
    [
        TILED + "cfg1 took 12.5 ms.",
        TILED + "In the end, cfg3 had a latency_ms of only 12.5 ms.".replace("_", "\\_"),
        TILED + "We measured 12.5 ms for cfg3.",
        f"cfg1 took\n12.5 ms{TILED}and cfg2 took\n30.0 ms{PLAIN}.",
        TILED + "cfg2 took 12.5 ms.\n\nLater, cfg3 took 12.5 ms.",
        row("cfg1 (baseline)"),
    ],
)
def test_a_value_given_to_another_configuration_is_refused(body):
    assert errors(check(body)) in (["numeric_mismatch"], ["numeric_mismatch"] * 2, ["uncovered_numeric"])


@pytest.mark.parametrize(
    "body",
    [
        TILED + "cfg2 took 12.5 ms.",
        TILED + "Unlike cfg1, it took 12.5 ms.",
        TILED + "The best child of cfg1 took 12.5 ms.",
        TILED + "We measured 12.5 ms for cfg1's child.",
        f"cfg1 and cfg2 took\n30.0 ms{PLAIN}and\n12.5 ms{TILED}.",
        f"They took\n30.0 ms{PLAIN}and\n12.5 ms{TILED}for cfg1 and cfg2.",
        f"It falls from\n30.0 ms{PLAIN}in cfg1 to\n12.5 ms{TILED}in cfg2.",
        row("cfg2 (selected)"),
        row("cfg3", "Parent's latency (ms)"),
    ],
)
def test_a_name_that_merely_stands_near_is_no_owner(body):
    assert errors(check(body)) == []
