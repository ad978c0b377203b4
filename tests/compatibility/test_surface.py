from tests.compatibility.surface import offered, released


def test_whatever_was_released_is_still_offered():
    assert "command clone --expect-sha256" in released()
    assert sorted(released() - offered()) == []
