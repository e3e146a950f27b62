import re
import subprocess
import sys
from pathlib import Path

RUNS = 60_000


def test_a_short_fuzzing_run_crashes_no_parser(tmp_path):
    command = [sys.executable, Path(__file__).parents[1] / "parsers.py", tmp_path, f"-runs={RUNS}", "-seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    assert f"Done {RUNS} runs" in done.stderr
    first, *_, last = map(int, re.findall(r"cov: (\d+)", done.stderr))
    print(f"{RUNS} inputs; coverage grew from {first} to {last} edges")
    assert last > first
