"""From a suite and some tools to trial records. Start at `run.py` for a run, and `trial.py` for one trial."""
