"""Prints a table of ratios from pytest-benchmark's files: `python -m tests.perf.ratios FILE...`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from benchmark.reports.tables import render, without_empty


def family_of(implementation):
    return next((name for name in ("twin", "tiny") if implementation.startswith(name)), "peer")


def rows(paths):
    """Times are the best of their rounds, in any file. A ratio is to the faster form of a peer."""
    groups = defaultdict(dict)
    for path in paths:
        for found in json.loads(Path(path).read_bytes())["benchmarks"]:
            extra = found["extra_info"]
            group, name = groups[found["group"]], extra.get("implementation") or "fieldbench"
            group[name] = min(group.get(name, found), found, key=lambda one: one["stats"]["min"])
    for group, found in groups.items():
        if "fieldbench" not in found:
            continue
        times = {name: 1e3 * each["stats"]["min"] for name, each in found.items()}
        ours, extra = times.pop("fieldbench"), found["fieldbench"]["extra_info"]
        row = {"work": group, "ms": f"{ours:.4g}", "figure": extra.get("figure")}
        for family in "peer", "twin", "tiny":
            own = {k: v for k, v in times.items() if family_of(k) == family}
            row[family] = ", ".join(f"{name} {ms:.4g}" for name, ms in own.items())
            row[f"{family} ratio"] = f"{min(own.values()) / ours:.2f}" if own else ""
        yield row


if __name__ == "__main__":
    print(render(without_empty(list(rows(sys.argv[1:]))), "markdown"), end="")
