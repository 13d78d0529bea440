"""Several training runs as one player: a folder of seeds, and what may not count as two."""

import json
import shutil
from pathlib import Path

import pytest
from scipy import stats

import parlour
from parlour import Player
from parlour.cli import main
from parlour.players import Source, folders, loading
from parlour.support import files

ID = "TropicoNotebook-v0"
LAYOUT = parlour.batch(ID, 1).layout


def forgetful(notebook):
    """Guesses well from the first `notebook` places, so a larger number plays better."""

    def policy(observations, masks):
        wanted = LAYOUT.split(observations)["wanted"]
        liking = masks.astype(float)
        liking[:, :notebook] *= 1 + wanted[:, :notebook]
        return liking.argmax(1)

    return policy


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Makes a run's folder, whose agents are each a number for `forgetful`."""

    def load_a_number(source, game, how):
        file = Path(source, "agent.npz") if Path(source).is_dir() else Path(source)
        return forgetful(int(file.read_text())), Source(source, {}, {str(file): files.sha256(file)})

    monkeypatch.setattr(loading, "_load", load_a_number)

    def finish(run, seed, seeds):
        record = {"format": folders.FORMAT, "options": {"seed": seed, "seeds": seeds}, "files": []}
        (run / "run.json").write_text(json.dumps(record | {"finished": True}))

    def make(name, *strengths):
        for seed, strength in enumerate(strengths):
            (tmp_path / name / f"seed-{seed}").mkdir(parents=True)
            (tmp_path / name / f"seed-{seed}" / "agent.npz").write_text(str(strength))
            finish(tmp_path / name / f"seed-{seed}", seed, 1)
        finish(tmp_path / name, 0, len(strengths))
        return tmp_path / name

    return make


def test_a_folders_interval_is_across_its_seeds(folder):
    run = folder("run", 5, 7, 9)
    result = parlour.match(ID, [run, "recent"], 2000)
    alone = [parlour.match(ID, [run / f"seed-{k}", "recent"], 2000).score for k in range(3)]
    assert (result.seeds, result.games) == (tuple(alone), 2000)
    means = [score.mean for score in alone]
    student = stats.ttest_1samp(means, 0).confidence_interval()
    assert result.score.mean == pytest.approx(sum(means) / 3)
    assert result.score.high == pytest.approx(student.high, abs=0.003)
    assert f"{means[1]:.2%}" in str(result)
    (standing,) = parlour.rank(ID, {"method": run}, 2000, opponent="recent").ranking
    assert standing.score == result.score


def test_a_gate_counts_the_spread_between_seeds(folder, tmp_path):
    def gate(player, **limits):
        return parlour.gate(ID, [player, "random"], **limits)

    wide, strong, weak = folder("wide", 2, 9), folder("strong", 7, 8, 9), folder("weak", 2, 3, 4)
    (tmp_path / "weak.json").write_text(gate(weak, at_least=0, games=2000).json())
    for baseline in weak, tmp_path / "weak.json", weak / "seed-1":
        assert gate(strong, baseline=baseline, margin=0.2).gates[0].low > 0
    with pytest.raises(AssertionError, match=r"is\s+not\s+0.2\s+above"):
        gate(weak, baseline=strong, better_by=0.2)
    with pytest.raises(AssertionError, match=r"needs\s+more\s+seeds"):
        gate(wide, baseline=weak, margin=0.1)
    assert gate(wide / "seed-0", at_least=0.3, games=500).passed
    with pytest.raises(AssertionError, match=r"not\s+shown\s+to\s+reach"):
        gate(wide, at_least=0.3, games=500)


def test_a_gate_that_the_seeds_cannot_decide_gives_up_early(folder):
    run, counts = folder("run", 7, 8, 9), []
    with pytest.raises(AssertionError, match=r"needs\s+more\s+seeds"):
        parlour.gate(ID, [run, "recent"], baseline=run, progress=counts.append)
    assert sum(counts) / 3 < 5000


def test_the_command_takes_folders_and_keeps_their_files(folder, capsys):
    run, other = str(folder("run", 7, 8, 9)), str(folder("other", 2, 3, 4))
    assert main(["match", ID, run, "random", "--baseline", other, "--margin=20%", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert len(found["sources"][0]["sha256"]) == len(found["matches"][0]["baseline"]["seeds"]) == 3
    for file in "run.json", "seed-2/agent.npz":
        assert main(["match", ID, run, "random", "--record", f"{run}/{file}", "--overwrite"]) == 2
        assert "own inputs" in capsys.readouterr().err


def test_one_run_does_not_count_twice(folder, tmp_path):
    run, policy = folder("run", 9, "09"), forgetful(9)
    copy = shutil.copy(run / "seed-0" / "agent.npz", tmp_path)
    for runs, cause in [
        (["recent", "RECENT,name=again"], "are the same run"),
        ([policy, Player(policy, name="again")], "are the same run"),
        ([run / "seed-0", copy], "are the same run"),
        ([policy, forgetful(9)], "played every game alike"),
        (["recent", "recent,notebook=3"], "played every game alike"),
        (run, "played every game alike"),
    ]:
        with pytest.raises(ValueError, match=cause):
            parlour.rank(ID, {"method": runs}, 100)
    with pytest.raises(ValueError, match="played every game alike"):
        parlour.match(ID, [run, "recent"], 100)


def test_runs_may_share_a_name_or_a_perfect_score():
    namesakes = [Player(forgetful(k), name="ppo") for k in (3, 9)]
    assert len(parlour.rank(ID, {"ppo": namesakes}, 100).ranking[0].seeds) == 2
    perfect = {"both": ["recent,notebook=9", "card_counter,notebook=9"]}
    assert parlour.rank("TropicoBlind-v0", perfect, 100).ranking[0].score.mean == 54


def test_a_name_that_is_both_a_bot_and_a_folder_of_seeds_is_refused(folder, monkeypatch):
    monkeypatch.chdir(folder("recent", 1, 2).parent)
    with pytest.raises(ValueError, match="recent is ambiguous"):
        parlour.match(ID, ["recent", "random"], 20)
    assert len(parlour.match(ID, ["./recent", "random"], 200).seeds) == 2
    assert not parlour.match(ID, ["recent,bot", "random"], 20).seeds
