import json

import pytest

from benchmarks import ladder


def test_a_part_is_printed_and_kept_and_not_overwritten_unasked(tmp_path, capsys):
    arguments = ["settings", "--scale", "0.001", "--out", str(tmp_path)]
    ladder.main(arguments)
    kept = (tmp_path / "ladder-settings.json").read_text()
    assert capsys.readouterr().out.count("planner against proportional") == len(json.loads(kept))
    assert (tmp_path / "ladder-settings.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit):
        ladder.main(arguments)
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "ladder-settings.json").read_text() == kept


@pytest.mark.parametrize("part", ["olympics", "tropico"])
def test_each_ladder_starts_with_random_losing(part):
    assert ladder.PARTS[part](0.0002)[0]["win_rate"][0] < 0.2


@pytest.mark.parametrize("scale", ["0", "-1", "nan", "inf"])
def test_a_bad_scale_is_refused(scale, capsys):
    with pytest.raises(SystemExit):
        ladder.main(["olympics", "--scale", scale])
    assert "--scale" in capsys.readouterr().err
