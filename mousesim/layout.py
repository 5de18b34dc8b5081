"""The names inside a run folder, for all that writes or reads one."""

RECORD = "run.json"
SCENARIO = "scenario.yaml"
MICE = "mice.parquet"
TRIALS = "trials"
RECORDINGS = "recordings"
PLUGINS = "plugins"
REPORT = "report"
SAVED = "saved"
SUMMARIES = "summaries"
SWEEP = "sweep.parquet"
WHEEL, NETWORK = "sample.wheel", "sample.network"  # recordings that no scenario can name
ERRORS, NAIVE, EXPERT = "sample.errors", "sample.naive", "sample.expert"
CONTENTS = (SUMMARIES, TRIALS, RECORDINGS, SAVED, SWEEP, REPORT, MICE, PLUGINS, SCENARIO, RECORD)
"""In the order of deletion, so that trials never outlive the scenario that made them."""

PREDICTIONS, MODELS, SYNTHETIC = "predictions", "models", "synthetic"
SCORES, PARAMETERS, TWINS = "scores.csv", "parameters.csv", "twins.csv"
RANKING, RECOVERY, CONFUSION = "ranking.csv", "recovery.csv", "confusion.csv"
FITTED, TRAINED, STATE = "fitted.yaml", "trained.npz", "state.pt"
OTHER_KINDS = {
    "sweep": (),
    "fit": (PREDICTIONS, SCORES, PARAMETERS, TWINS, FITTED, TRAINED),
    "network": (STATE,),
    "pixel study": (MODELS,),
    "ranking": (MODELS, SCORES, RANKING),
    "recovery": (MODELS, SYNTHETIC, SCORES, RECOVERY, CONFUSION),
}
"""The folders that hold no run of mice, and what each has besides `CONTENTS`."""


def file_name(position: int, suffix: str = ".parquet") -> str:
    """The file of the mouse in this row of `mice.parquet`. Users' names never become paths."""
    return f"{position:07d}{suffix}"
