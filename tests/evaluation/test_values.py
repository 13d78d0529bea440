"""What a review says of an agent's values, with agents whose values are known."""

import dataclasses
import functools
import json

import numpy as np
import pytest

import olympics_env
import parlour
import tropico_env
from parlour import Agent, Player, Prediction, registry
from parlour.cli import main
from parlour.evaluation import values
from parlour.evaluation.forecasts import FORECAST, Forecaster, _as_it_discounts
from parlour.support.workers import Workers
from tropico_env.memory.measure import progress
from tropico_env.review import review as tropico_review

SMALL = {"cards": 8, "slots": 3}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@functools.cache
def optimal():
    return parlour.load_agent(olympics_env.solve(**SMALL).policy, "olympics", **SMALL)


class Constant(Agent):
    """It gives every position one value, and every legal move the same chance."""

    has_policy = True

    def __init__(self, value, id="Olympics-v0", discount=1.0, **settings):
        super().__init__(*registry.configure_id(id, settings))
        self.value, self.discount = value, discount

    def predict(self, observations, masks, ids, starts):
        given = None if self.value is None else np.full(len(masks), self.value)
        return Prediction(masks / masks.sum(1, keepdims=True), given)


class Shifted(Agent):
    """The solver's moves, and its values plus a shift. It needs the history view."""

    perception = {"view": "history"}  # noqa: RUF012

    def __init__(self, shift):
        super().__init__(*registry.configure_id("Olympics-v0", SMALL | self.perception))
        self.shift = shift

    def predict(self, observations, masks, ids, starts):
        exact = optimal().evaluate(observations, masks)
        shifted = exact.values + self.shift, exact.action_values + self.shift
        return Prediction(exact.probabilities, *shifted)


def small_review(agent, games=300, **options):
    return olympics_env.review(agent, games, **SMALL, **options).values


def test_exact_values_fit_the_returns_against_perfect_play_and_are_the_judges():
    found = small_review(Shifted(0), 600, opponent=optimal())
    assert (found.judge, found.sampled, found.alarms, found.notes) == ("solver", False, {}, ())
    assert found.overall.error.low < 0 < found.overall.error.high
    assert found.overall.distance < 1e-6 and found.overall.action_distance < 1e-6
    assert found.overall.explained > 0.5
    assert sum(fit.decisions for fit in found.by_stage.values()) == found.overall.decisions
    assert all(abs(fit.error.mean) < 0.15 for fit in found.by_value) and len(found.by_value) > 5
    assert "assumes strong play" in str(found) and "raise no alarm" in str(found)


@pytest.mark.parametrize(
    ("shift", "alarms"),
    [(0.1, []), (0.6, ["impossible", "too high"]), (-0.6, ["impossible", "too low"])],
)
def test_a_shift_is_measured_and_a_large_one_raises_alarms(shift, alarms):
    found = small_review(Shifted(shift))
    assert list(found.alarms) == alarms
    assert found.overall.distance == pytest.approx(abs(shift))
    assert found.overall.action_distance == pytest.approx(abs(shift))
    assert found.overall.value - found.overall.judged == pytest.approx(shift)
    assert all(line.split(":")[0] in str(found) for line in found.alarms.values())


def test_values_from_self_play_may_be_low_against_a_weak_opponent():
    found = small_review(Shifted(0), opponent="random")
    assert found.by_stage["early"].error.high < -0.2
    assert not found.alarms and "against itself" in found.notes[0]


def test_a_critic_is_held_to_the_moves_that_it_draws_and_not_to_its_likeliest():
    found = small_review(Constant(0.9, **SMALL), 1000)
    expected = parlour.match("olympics", ["random", "proportional"], 20_000, **SMALL).mean_return[0]
    game, table = registry.configure_id("Olympics-v0", SMALL)
    player = Player(Constant(0, **SMALL))
    forecaster = Forecaster(game, table, player, "proportional", 0, lambda states: 0, 3)
    forecasts = forecaster.forecasts(2000, Workers())
    _, one_of_each_game = np.unique(forecasts["game"], return_index=True)
    assert forecasts["followed"][one_of_each_game].mean() == pytest.approx(expected.mean, abs=0.06)
    assert found.sampled and list(found.alarms) == ["too high"]
    assert found.overall.action_distance is None and "action values" not in str(found)


@pytest.mark.parametrize(
    ("agent", "note"),
    [
        (Constant(0.9, discount=None, **SMALL), "does not say what discount"),
        (Player(Constant(0.9, advanced=True, **SMALL), transfer=True), "with another advanced"),
    ],
)
def test_values_that_may_be_of_other_returns_are_not_called_biased(agent, note):
    found = small_review(agent, 100)
    assert found.overall.error.low > 0.5
    assert not found.alarms and note in found.notes[0]


class Counter(Constant):
    """It remembers how many steps it has seen of each game, and gives that as its value."""

    has_memory = True

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.steps = np.zeros(10_000)

    def predict(self, observations, masks, ids, starts):
        self.steps[ids] = np.where(starts, 0, self.steps[ids] + 1)
        return Prediction(masks / masks.sum(1, keepdims=True), self.steps[ids])


def test_returns_are_discounted_by_step_and_by_decision_and_a_memory_sees_every_step():
    id, settings = "TropicoRecall-v0", {"max_rounds": 6}
    game, table = registry.configure_id(id, settings)

    def forecasts(discount):
        player = Player(Counter(0, id, discount, **settings))
        return Forecaster(game, table, player, [], 0, progress, 3).forecasts(1, Workers())

    steps, rewards = forecasts(0.0)["value"], forecasts(0.0)["followed"]
    assert set(rewards) <= {1, -1 / 8} and len(rewards) > 3
    assert np.diff(steps).min() > 1  # It watches between its guesses.
    for kind, times in {"by_step": steps, "by_decision": np.arange(len(steps))}.items():
        expected = [(rewards[k:] * 0.5 ** (times[k:] - times[k])).sum() for k in range(len(steps))]
        assert forecasts(0.5)[kind] == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["by_step", "by_decision"])
def test_an_agent_is_held_to_the_discounting_that_its_values_fit(kind):
    forecasts = np.zeros(3, FORECAST)
    forecasts["by_step"], forecasts["by_decision"] = [1, 2, 3], [2, 3, 4]
    forecasts["value"] = forecasts[kind] + [0.2, -0.2, 0.3]
    assert _as_it_discounts(forecasts).tolist() == forecasts[kind].tolist()


def test_values_that_are_not_numbers_are_impossible_and_leave_the_json_valid():
    found = small_review(Constant(np.nan, **SMALL), 50)
    assert "NaN or infinite" in found.alarms["impossible"] and "too few games" in str(found)
    json.dumps(dataclasses.asdict(found), allow_nan=False)


def test_a_few_values_out_of_bounds_are_no_alarm():
    forecasts = np.zeros(1000, FORECAST)
    forecasts["followed"], forecasts["value"] = 1, 1.2
    forecasts["value"][:10] = 1.3
    scoring = parlour.kit.Scoring("win_rate", -1, 1)
    assert not values._impossible(forecasts, scoring)
    forecasts["value"][10] = -1.3
    assert "from -1.30 to 1.30" in values._impossible(forecasts, scoring)["impossible"]


@pytest.mark.parametrize("player", ["proportional", Constant(None, **SMALL)])
def test_a_player_with_no_values_has_no_such_part(player):
    review = olympics_env.review(player, 10, **SMALL)
    assert review.values is None and "Its values" not in str(review)


@pytest.mark.parametrize("id", ["TropicoNotebook-v0", "TropicoDuel-v0"])
def test_tropicos_champions_raise_no_alarm_in_either_review(id):
    review = tropico_review("champion", id=id, seed=0, games=200)
    assert review.values.judge is None and not review.values.alarms
    assert all(review.values.by_stage.values())
    assert "Its values" in str(review) and "judge" not in str(review.values)
    assert len(review.draw().subfigs) == 2


def test_in_solitaire_the_values_are_of_the_ids_own_deck():
    agent = Constant(3.0, "TropicoShuffle-v0", discount=0.0)
    found = tropico_env.memory_report(agent, "TropicoShuffle-v0", 40).values
    assert list(found.alarms) == ["too high"] and not found.notes
    assert found.overall.followed == pytest.approx(0, abs=0.05)  # A blind guess earns nothing.


def test_the_command_prints_and_draws_them(tmp_path, capsys):
    picture = tmp_path / "review.svg"
    main(["review", "TropicoDuel-v0", "champion", "--games=40", "--json", f"--picture={picture}"])
    found = json.loads(capsys.readouterr().out)["values"]
    assert found["games"] == 40 and found["overall"]["error"].keys() == {"mean", "low", "high"}
    assert "the return that followed" in picture.read_text()


@pytest.mark.slow
def test_jobs_change_no_figure():
    agent = Constant(0.5, **SMALL)
    assert small_review(agent, 600, jobs=2) == small_review(agent, 600)
