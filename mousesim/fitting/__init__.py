"""Fits simulated mice to real ones, ranks models, and checks that both can be trusted."""

from mousesim.fitting.fits import fit, score
from mousesim.fitting.folder import Fit
from mousesim.fitting.ranking import Ranking, rank
from mousesim.fitting.recovery import Recovery, recover

__all__ = ["Fit", "Ranking", "Recovery", "fit", "rank", "recover", "score"]
