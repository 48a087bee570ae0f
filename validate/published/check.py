#!/usr/bin/env python3
"""Repeats the check that a built-in model claims: against published timings, or against a recording of its card."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SLACK_PERCENT = 1.0


def json_of(command: list[str]) -> Any:
    return json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True).stdout)


def published_rows() -> list[dict[str, str]]:
    with (HERE / "published.csv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


def published_errors(program: str, gpu: str) -> dict[str, float]:
    rows = [row for row in published_rows() if row["gpu"] == gpu]
    predicted = {}
    for file, cache in sorted({(row["file"], row["cache"]) for row in rows}):
        report = json_of([program, "predict", str(HERE / file), "--gpu", gpu, "--cache", cache, "--no-findings"])
        predicted.update({result["name"]: result["time_us"] for result in report["results"]})
    return {row["case"]: 100 * (predicted[row["case"]] / float(row["time_us"]) - 1) for row in rows}


def recorded_errors(program: str, gpu: str) -> dict[str, float]:
    cases = sorted(map(str, ROOT.glob("gpu/reference/*.toml")))
    recording = ROOT / f"validate/recorded/reference-{gpu}.json"
    report = json_of([program, "validate", *cases, "--measured", str(recording), "--gpu", gpu])
    return {case["name"]: case["error_percent"] for case in report["results"]}


def holds(program: str, model: dict[str, Any]) -> bool:
    name, claim = model["name"], model["mean_error_percent"]
    errors = (recorded_errors if model["checked_on_hardware"] else published_errors)(program, name)
    mean = statistics.mean(map(abs, errors.values()))
    print(f"{name}: mean error {mean:.1f}% on {len(errors)} cases; the model claims {'none' if claim is None else claim}")
    for case, error in errors.items():
        print(f"  {case:36}{error:+7.1f}%")
    return claim is not None and bool(abs(mean - claim) <= SLACK_PERCENT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpus", nargs="*", help="names of models; by default every one that has times")
    parser.add_argument("--program", default=str(ROOT / "build/warpcast"))
    arguments = parser.parse_args()
    models = {model["name"]: model for model in json_of([arguments.program, "gpus"])["gpus"]}
    known = {row["gpu"] for row in published_rows()} | {name for name in models if models[name]["checked_on_hardware"]}
    if unknown := set(arguments.gpus) - known:
        parser.error(f"there are no times for {', '.join(sorted(unknown))}; there are for {', '.join(sorted(known))}")
    verdicts = [holds(arguments.program, models[name]) for name in arguments.gpus or sorted(known)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
