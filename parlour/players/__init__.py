"""Who plays: how users describe players, where they sit, and the loop that asks them for moves."""

from parlour.players.ids import States
from parlour.players.kinds import eval_mode
from parlour.players.player import Player, Pool, Source, as_players, source_of
from parlour.players.runner import Runner, SingleRunner, Watcher
from parlour.players.seated import Seated, seat_player
