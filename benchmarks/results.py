"""The stored figures, by workload and then by contender, and the comparisons made from them."""

import json
from pathlib import Path

import numpy as np

from benchmarks.contenders import EAGER_PEERS, PEERS

COMPARISONS = {
    "Plain code, against the fastest eager peer": ("gradtape", EAGER_PEERS),
    "Under gt.function, against the fastest peer of any kind": ("gt_function", PEERS),
}
STORED = Path(__file__).parent / "results.json"
LOSS_TOLERANCE = 2e-3


def load(path: Path):
    return json.loads(path.read_text()) if path.exists() else {}


def save(path: Path, results):
    path.write_text(json.dumps(results, indent=1) + "\n")


def medians(rounds):
    return {key: np.median([r[key] for r in rounds], axis=0).tolist() for key in rounds[0]}


def speedups(results, ours, peers):
    """Return, for each workload with both measured, the fastest peer and our speed over it."""
    compared = {}
    for workload, row in results.items():
        times = {peer: row[peer]["step_ms"] for peer in peers if peer in row}
        if times and ours in row:
            fastest = min(times, key=times.get)
            compared[workload] = fastest, times[fastest] / row[ours]["step_ms"]
    return compared


def disagreements(results):
    """Describe each contender whose first losses are not those of the others."""
    for workload, row in results.items():
        expected = np.median([figures["losses"] for figures in row.values()], axis=0)
        for contender, figures in row.items():
            if not np.allclose(figures["losses"], expected, rtol=LOSS_TOLERANCE, atol=1e-6):
                yield f"{workload}: {contender}'s losses are {figures['losses']}, not {expected}"
