from .leaderboard import render_leaderboard as render_leaderboard
from .manifest import Board as Board
from .manifest import Manifest as Manifest
from .scoring import score_board as score_board
from .tables import Tables as Tables
