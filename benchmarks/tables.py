"""The results as Markdown."""

import argparse
from statistics import geometric_mean

from benchmarks.contenders import CONTENDERS
from benchmarks.results import COMPARISONS, speedups


def number(x):
    """Three significant digits, with no exponent for large numbers."""
    return f"{x:,.0f}" if x >= 100 else f"{x:#.3g}".rstrip(".")


def table(title, header, rows):
    """The first column holds names, and the others are aligned for numbers."""
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    cells = ([x if isinstance(x, str) else number(x) for x in line] for line in lines)
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _by_contender(results, title, key, contenders=CONTENDERS):
    names = [name for name in contenders if any(name in row for row in results.values())]
    rows = [
        [workload, *(row.get(name, {}).get(key, "") for name in names)]
        for workload, row in results.items()
    ]
    return table(title, ["workload", *(CONTENDERS[name].label for name in names)], rows)


def _comparison(results, title, ours, compared):
    rows = []
    for workload, (peer, ratio) in compared.items():
        times = [results[workload][name]["step_ms"] for name in (ours, peer)]
        rows.append([workload, *times, CONTENDERS[peer].label, ratio])
    ratios = {workload: ratio for workload, (_, ratio) in compared.items()}
    worst = min(ratios, key=ratios.get)
    rows.append(["**geometric mean**", "", "", "", geometric_mean(ratios.values())])
    rows.append([f"**worst** ({worst})", "", "", "", ratios[worst]])
    header = ["workload", f"{CONTENDERS[ours].label}, ms", "peer, ms", "peer", "times as fast"]
    return table(title, header, rows)


def report(results):
    tables = [
        _comparison(results, title, ours, compared)
        for title, (ours, peers) in COMPARISONS.items()
        if (compared := speedups(results, ours, peers))
    ]
    tables += [
        _by_contender(results, "Median step, ms", "step_ms"),
        _by_contender(results, "First 100 steps, s", "cold_s", ["gradtape", "torch"]),
        _by_contender(results, "Longest step, s", "longest_s"),
        _by_contender(results, "Growth of peak memory, MB", "memory_mb"),
    ]
    return "\n".join(tables)


def print_sections(module, description, sections):
    """Be the command line of a module whose `sections` each return a table, by name."""
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    for name in parser.parse_args().only:
        print(sections[name](), flush=True)
