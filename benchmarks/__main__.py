"""Run each contender in a process of its own, print the results as Markdown, and draw the chart."""

import argparse
import sys
from pathlib import Path

from benchmarks import chart, results, tables
from benchmarks.contenders import CONTENDERS
from benchmarks.process import in_new_process
from benchmarks.workloads import FIXED, WORKLOADS

HERE = Path(__file__).parent


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default, all")
    add("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="by default, all")
    add("--rounds", type=int, default=1, help="take medians over rounds; 0 only reports")
    add("--seconds", type=float, default=0.75, help="to time each for; 0 only compares losses")
    add("--results", type=Path, default=results.STORED, help="the file to merge into")
    add("--chart", type=Path, default=HERE.parent / "docs" / "benchmark.svg")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no workload is called {min(unknown)}; choose from {', '.join(WORKLOADS)}")
    arguments.workloads = arguments.workloads or list(WORKLOADS)
    return arguments


def measure(workload, contenders, rounds, seconds, failures):
    """Return each contender's figures as medians over rounds, in which they take turns."""
    measured = {}
    for _ in range(rounds):
        for name in contenders:
            if CONTENDERS[name].compiled and workload not in FIXED:
                continue
            try:
                figures = in_new_process("benchmarks.measure", workload, name, seconds)
            except RuntimeError as error:  # One contender's failure should not cost the whole run.
                failures.append(str(error))
            else:
                print(f"{workload}, {name}: {figures['step_ms']:.3f} ms", file=sys.stderr)
                measured.setdefault(name, []).append(figures)
    return {name: results.medians(rows) for name, rows in measured.items()}


def ordered(stored, workloads):
    return {workload: stored[workload] for workload in workloads if workload in stored}


def main():
    arguments = parse()
    stored = results.load(arguments.results) if arguments.seconds else {}
    failures = []
    options = arguments.contenders, arguments.rounds, arguments.seconds
    for workload in arguments.workloads:
        if measured := measure(workload, *options, failures):
            stored.setdefault(workload, {}).update(measured)
            if arguments.seconds:
                results.save(arguments.results, stored)
    chosen = ordered(stored, arguments.workloads)
    if not chosen:
        failures.append(f"{arguments.results} has no figures for these workloads; measure some")
    elif arguments.seconds:
        print(tables.report(chosen))
        chart.draw(ordered(stored, WORKLOADS), arguments.chart)
    failures += results.disagreements(chosen)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
