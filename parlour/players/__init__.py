"""Who plays: how users describe players, where they sit, and the loop that asks them for moves."""

from parlour.players.player import Player, PlayerLike, Pool, as_players, source_of
from parlour.players.runner import Runner, SingleRunner, Watcher
from parlour.players.seated import Seated, seat_player
from parlour.players.source import Source
