"""The probe's false alarms and its detection of half a point, on simulated judges: `python benchmarks/probe.py`."""

import sys
from pathlib import Path

import numpy as np
from rejudge.buy.drift import Finding

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from test_probe import simulate

TRIALS = 2000

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print("outputs a call, noise, false alarms, mean calls then, shifts caught")
    for outputs, noise in [(1, 0.15), (1, 0.3), (1, 0.5), (1, 0.7), (4, 0.7)]:
        same, shifted = ([simulate(rng, noise, shift, outputs) for _ in range(TRIALS)] for shift in (0, 0.5))
        alarms, caught = (np.mean([finding is Finding.CHANGED for finding, _ in runs]) for runs in (same, shifted))
        print(f"{outputs}, {noise}, {alarms:.2%}, {np.mean([calls for _, calls in same]):.0f}, {caught:.1%}")
