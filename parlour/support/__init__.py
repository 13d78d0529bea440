"""Small helpers that know nothing of the games: checks, errors, files and spelling."""

from parlour.support.errors import DivergedError, ForfeitWarning, IllegalActionError, PlayerError
from parlour.support.files import FilePath
from parlour.support.words import counted, printable

__version__ = "0.4.0"  # Here, so that every layer can import it.
