import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
MADE_UP_LOGS = ROOT / "tests/fixtures/logs/made-up"


def command(*words: object) -> subprocess.CompletedProcess[str]:
    """Run the `collcost` command that the package installed."""
    program = Path(sys.executable).with_name("collcost")
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)


def command_json(*words: object) -> Any:
    return json.loads(command(*words, "--format", "json").stdout)


def made_up_sheet(path: Path, slowdown: float = 1) -> Path:
    """Invented AllReduce times: 40 µs, and then 150 GB/s."""
    rows = [f"{2**power},{slowdown * (40 + 2**power / 150e3):.2f}" for power in range(10, 33)]
    path.write_text("\n".join(["size (B),time (us)", *rows]))
    return path
