import itertools
import json
import math
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import parlour
from parlour import Estimate, Player
from parlour.cli import main
from parlour.evaluation import intervals, ratings

SIZES = [4, 0, 6, 2]
PLAYERS = [f"recent,notebook={size}" for size in SIZES]


def printed(capsys, words, *more):
    assert main(["match", *words.split(), *more]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("seats", [1, 2, 3])
def test_a_ranking_has_the_best_first_and_is_the_commands(seats, capsys):
    report = parlour.rank("tropico", PLAYERS, 120, seats=seats)
    assert [standing.name[-1] for standing in report.ranking] == ["6", "4", "2", "0"]
    assert all((standing.rating is None) == (seats == 1) for standing in report.ranking)
    words = f"tropico {' '.join(PLAYERS)} --games 120 -s players={seats} --json"
    assert printed(capsys, words) == report.json() + "\n"


def test_two_ratings_differ_by_elos_formula_with_a_draw_as_half_a_win():
    report = parlour.rank("tropico", PLAYERS[:2], 20_000, max_rounds=3)
    (match,), (best, worst) = report.matches, report.ranking
    points = match.win_rate[0].mean + match.draw_rate[0].mean / 2
    assert best.draw_rate == match.draw_rate[0].mean > 0.1
    assert best.rating.mean == pytest.approx(-worst.rating.mean)
    assert 2 * best.rating.mean == pytest.approx(400 * math.log10(points / (1 - points)), abs=0.5)


@pytest.mark.parametrize("seats", [2, 3])
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("deals", [12, 600])
def test_the_ratings_intervals_cover_the_truth(seats, linked, deals):
    truth = np.array([-150, -20, 20, 150])
    strength = 10 ** (truth / 400)
    rng, held = np.random.default_rng(0), []
    for _ in range(250):
        matches, luck = {}, rng.random(deals)
        pairs = itertools.combinations if seats == 2 else itertools.permutations
        for a, b in pairs(range(4), 2):
            luck = luck if linked else rng.random(deals)  # Linked: a deal goes alike in all.
            chance = strength[a] / (strength[a] + (seats - 1) * strength[b])
            matches[a, b] = ratings.by_fold(0, luck < chance)
        found = ratings.ratings(matches, 4, seats)
        held += [e.low <= true <= e.high for e, true in zip(found, truth, strict=True)]
    assert 0.92 <= np.mean(held) <= (0.975 if deals > 100 else 1)


def test_a_player_that_never_wins_gets_a_finite_and_uncertain_rating():
    folds = ratings.by_fold(0, np.ones(1_000_000))
    best, _ = ratings.ratings({(0, 1): folds}, 2, 2)
    assert 1000 < best.low < best.high - 100 < 2000


@pytest.mark.parametrize("freedom", [1, 1.7, 4, 30, 255])
def test_students_quantile(freedom):
    assert intervals.student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_with_exact_scores_the_interval_across_seeds_is_students_for_each_method():
    a, b = [0.61, 0.64, 0.62, 0.66], [0.55, 0.61, 0.52]
    exact = [[Estimate(x, x, x) for x in scores] for scores in (a, b)]
    students = [stats.ttest_1samp(scores, 0).confidence_interval() for scores in (a, b)]
    found, lead = intervals.across_seeds(exact[0]), intervals.across_seeds(*exact)
    assert (found.low, found.high) == pytest.approx(students[0], rel=1e-4)
    width = math.hypot(*(high - low for low, high in students))
    assert lead.high - lead.low == pytest.approx(width, rel=1e-4)


def test_methods_pool_their_seeds(capsys):
    methods = {"small": PLAYERS[1::2], "large": PLAYERS[::2], "same": ["card_counter"]}
    report = parlour.rank("tropico", methods, 400)
    large, same, small = report.ranking
    runs = [parlour.match("tropico", [player, "recent"], 400).score for player in methods["large"]]
    assert (large.name, large.seeds) == ("large", tuple(runs))
    assert large.score.mean == pytest.approx((runs[0].mean + runs[1].mean) / 2)
    assert 0 <= large.score.low < runs[0].low < runs[1].high < large.score.high <= 1
    assert same.seeds == (same.score,)
    assert [(lead.method, lead.over) for lead in report.leads][1] == ("large", "small")
    assert report.leads[1].difference.mean == pytest.approx(large.score.mean - small.score.mean)

    flags = " ".join(f"--method {name} {' '.join(runs)}" for name, runs in methods.items())
    assert printed(capsys, f"tropico --games 400 {flags}") == f"{report}\n"
    other = json.loads(printed(capsys, f"tropico random --games 2 {flags} --json"))
    assert {match["players"][1] for match in other["matches"]} == {"random"}
    assert other["methods"] == methods


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("tropico --method a", "takes a name and then players"),
        ("tropico --method a recent --method a random", "given twice"),
        ("tropico --method a recent --at-least 0.5", "does not go with --method"),
        ("tropico recent random --method a recent", "name one opponent"),
        ("TropicoRecall-v0 random --method a recent", "solitaire has no opponent"),
    ],
)
def test_a_faulty_command_is_refused(words, cause, capsys):
    assert main(["match", *words.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("players", "keywords", "cause"),
    [
        (["recent"], {}, "two or more"),
        ("recent", {}, "two or more"),
        (PLAYERS, {"opponent": "recent"}, "play each other"),
        ({}, {}, "no method"),
        ({"a": []}, {}, "needs a name and a player"),
        (PLAYERS, {"seets": 3}, "did you mean 'seats'"),
    ],
)
def test_a_faulty_call_is_refused(players, keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        parlour.rank("tropico", players, **keywords)


@pytest.mark.parametrize(
    "name",
    ["a|b\\|`c`", "<b>&amp;", "[x](y) ![z]", "**a** _b_ ~~c~~", "- 1. # x", "1. x", "a\n# b\x1b"],
)
def test_names_stay_text_in_markdown(name):
    player = Player("recent", name=name)
    for report in (
        parlour.gate("tropico", [player, "random"], 2, at_least=0),
        parlour.rank("tropico", [player, "random"], 2),
        parlour.rank("tropico", {name: [player, "random"], "other": "random"}, 40, opponent=player),
    ):
        blocks = (
            MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report.markdown())
        )
        inline = [token for block in blocks for token in block.children or []]
        kinds = {re.sub("_open|_close", "", block.type) for block in blocks}
        assert kinds == {
            "heading",
            "paragraph",
            "inline",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
        }
        assert {token.type for token in inline} == {"text"}
        shown = name.replace("\n", "\\n").replace("\x1b", "\\x1b")
        texts = [token.content for token in inline]
        assert shown in texts or f"1. {shown}" in texts
