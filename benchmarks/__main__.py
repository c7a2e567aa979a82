"""Run each contender in a process of its own, and print the results as Markdown tables."""

import argparse
import json
import math
import statistics
import subprocess
import sys

from benchmarks.measure import CONTENDERS
from benchmarks.workloads import WORKLOADS


def run(name, rounds):
    """Return each contender's figures: medians over rounds, in which contenders take turns."""
    results = {contender: [] for contender in CONTENDERS if hasattr(WORKLOADS[name], contender)}
    for _ in range(rounds):
        for contender, figures in results.items():
            command = [sys.executable, "-m", "benchmarks.measure", name, contender]
            figures.append(json.loads(subprocess.check_output(command)))
    medians = {
        contender: {key: statistics.median(row[key] for row in rows) for key in rows[0]}
        for contender, rows in results.items()
    }
    losses = {contender: figures["loss"] for contender, figures in medians.items()}
    if not math.isclose(min(losses.values()), max(losses.values()), rel_tol=0.01):
        sys.exit(f"{name}: the contenders do not reach the same loss: {losses}")
    return medians


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(
        "| workload | contender | step, ms | speed against PyTorch | first 100 steps, s "
        "| longest step, s | memory growth, MB |\n|---|---|--:|--:|--:|--:|--:|"
    )
    for name in arguments.workloads or WORKLOADS:
        results = run(name, arguments.rounds)
        for contender, r in results.items():
            print(
                f"| {name} | {contender} | {r['step_ms']:.3f} "
                f"| {results['torch']['step_ms'] / r['step_ms']:.2f} | {r['cold_s']:.2f} "
                f"| {r['longest_s']:.2f} | {r['memory_mb']:.0f} |",
                flush=True,
            )


main()
