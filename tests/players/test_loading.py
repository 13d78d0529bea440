import os
import sys

import gymnasium
import numpy as np
import pytest

import parlour
from parlour import Player

MODULE = """
import numpy as np

def load(path):
    liking = np.loadtxt(path)
    return lambda observations, masks: np.where(masks, liking, -np.inf).argmax(1)

def forgetful(path):
    pass
"""
LIKING = np.array([3, 1, 2, 0, -1])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_loader.py").write_text(MODULE)
    np.savetxt(tmp_path / "liking", LIKING)
    np.savez(tmp_path / "other.npz", numbers=LIKING)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "other.npz").read_bytes()[:100])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_loader", None)


def score(player):
    return parlour.match("olympics", [player, "random"], 100, slots=3).mean_return


def test_python_takes_the_spellings_of_the_command():
    def played(player):
        return parlour.match("TropicoRecall-v0", [player], 20)

    expected = played(Player("recent", notebook=5)).score
    assert expected != played("recent").score
    for spelling in (
        "recent,notebook=5",
        "Recent, NOTEBOOK=5",
        Player("recent,notebook=2", notebook=5),
    ):
        assert played(spelling).score == expected
    assert played("RECENT,notebook=5").players == ("recent,notebook=5",)
    assert played("recent,name=Recent one").players == ("Recent one",)
    assert played(Player("recent,name=a", name="b")).players == ("b",)


def test_an_environment_takes_them_too():
    def rewards(opponent):
        env = gymnasium.make_vec(
            "tropico_env:Tropico-v0", 8, opponent=opponent, on_illegal="random"
        )
        env.reset(seed=0)
        return [env.step(np.zeros(8, int))[0].tolist() for _ in range(20)]

    assert (
        rewards("recent,notebook=9") == rewards(Player("recent", notebook=9)) != rewards("random")
    )


def test_a_users_loader_is_given_the_path(tmp_path):
    expected = score(lambda observations, masks: np.where(masks, LIKING, -np.inf).argmax(1))
    assert score("liking,loader=my_loader:load") == expected != score("random")
    assert score(Player(tmp_path / "liking", loader=sys.modules["my_loader"].load)) == expected


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("liking", "a bot of olympics must be one of"),
        ("./liking", "add ,loader=my_module:load"),
        ("other.npz", "nor an agent of olympics"),
        ("cut.zip", "it is cut off or damaged"),
        ("./cut", "an existing file"),
        ("..", " is a folder with no single agent"),
        ("absent.pt,loader=my_loader:load", "an existing file"),
        ("liking,loader=my_loader", "loader must be module:function"),
        ("liking,loader=my_loader:forgetful", "must return a policy, not None"),
        ("other.npz,loader=my_loader:load", "cannot load the player 'other.npz': Unicode"),
        ("other.npz,vecnormalize=liking", "only for a file that an SB3 model's save"),
    ],
)
def test_what_cannot_be_loaded_says_why(spelling, cause):
    with pytest.raises(ValueError, match=cause):
        score(spelling)


def test_any_kind_of_path_names_its_file(tmp_path):
    (tmp_path / "model.zip").touch()
    (entry,) = [entry for entry in os.scandir(tmp_path) if entry.name == "model.zip"]
    assert parlour.Player(entry).name == str(tmp_path / "model.zip")
