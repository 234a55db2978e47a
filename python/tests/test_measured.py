import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from helpers import MADE_UP_LOGS, ROOT, command, command_json, made_up_sheet

import collcost

CLUSTER = collcost.Cluster("dgx-h100", nodes=2)
SHEET: dict[str, Any] = {"collective": "all_reduce", "ranks": 16}
SHEET_FLAGS = ("--node", "dgx-h100", "--nodes", 2, "--collective", "all_reduce", "--ranks", 16)


def test_logs_read_as_inspect_reads_them() -> None:
    log = MADE_UP_LOGS / "27-three-runs.log"
    logs = collcost.read_logs([log], run=[1, 3])
    assert logs.to_dict() == command_json("inspect", log, "--run", "1,3")
    assert len(logs.to_pandas()) == sum(len(run["points"]) for run in logs.runs)
    with pytest.raises(TypeError, match="rnaks"):
        collcost.read_logs(log, rnaks=8)  # type: ignore[call-arg]


def test_warnings_are_raised_at_the_callers_line() -> None:
    log = MADE_UP_LOGS / "26-truncated-mid-row.log"
    with pytest.warns(collcost.CollcostWarning) as caught:
        logs = collcost.read_logs(log)
    assert [str(warning.message) for warning in caught] == logs.warnings
    assert "".join(f"warning: {text}\n" for text in logs.warnings) == command("inspect", log).stderr
    assert {warning.filename for warning in caught} == {__file__}


def test_a_calibration_predicts_alike_in_memory_and_from_its_file(tmp_path: Path) -> None:
    sheet, file = made_up_sheet(tmp_path / "times.csv"), tmp_path / "fitted.toml"
    fit = collcost.calibrate(sheet, CLUSTER, **SHEET)
    assert fit.to_dict() == command_json("calibrate", sheet, *SHEET_FLAGS)
    assert collcost.times_us(CLUSTER, "3GB", model=fit.model) == pytest.approx(20_040, rel=0.1)
    fit.save(file)
    larger = CLUSTER.replace(nodes=16)
    loaded = collcost.predict(larger, model=collcost.Model(calibration=file))
    assert loaded.points == collcost.predict(larger, model=fit.model).points
    assert collcost.validate(sheet, CLUSTER, model=fit.model, **SHEET).seen == "yes"


def test_no_input_is_overwritten(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    sheet = made_up_sheet(tmp_path / "times.csv")
    monkeypatch.chdir(tmp_path)
    fit = collcost.calibrate("times.csv", CLUSTER, model="classic", **SHEET)
    monkeypatch.chdir(ROOT)
    for save in (fit.save, fit.save_report, collcost.predict(CLUSTER, model=fit.model).save_report):
        with pytest.raises(collcost.CollcostError, match="overwrite an input"):
            save(sheet)


def test_a_gate_fails_without_raising(tmp_path: Path) -> None:
    sheet = made_up_sheet(tmp_path / "times.csv", slowdown=10)
    failed = collcost.validate(sheet, CLUSTER, max_rmspe={"large": 20}, **SHEET)
    words = ("validate", sheet, *SHEET_FLAGS, "--max-rmspe", "large=20")
    assert failed.to_dict() == command_json(*words)
    assert not failed
    assert command(*words).returncode == 1
    assert collcost.validate(sheet, CLUSTER, max_rmspe=100, **SHEET)


def test_a_slower_log_is_a_finding(tmp_path: Path) -> None:
    good, slow = made_up_sheet(tmp_path / "good.csv"), made_up_sheet(tmp_path / "slow.csv", 1.5)
    diagnosis = collcost.diagnose(slow, against=good, **SHEET)
    flags = ("--collective", "all_reduce", "--ranks", 16)
    assert diagnosis.to_dict() == command_json("diagnose", slow, "--against", good, *flags)
    assert not diagnosis
    assert "bandwidth" in set(diagnosis.to_pandas().kind)
    assert collcost.diagnose(slow, against=good, tolerance=60, **SHEET)


def test_a_pattern_that_matches_nothing_is_not_taken_for_the_built_in_runs(tmp_path: Path) -> None:
    with pytest.raises(collcost.CollcostError, match="empty"):
        collcost.validate(tmp_path.glob("*.log"))


def test_the_package_works_without_pandas() -> None:
    script = "import sys; sys.modules['pandas'] = None; import collcost as c; "
    script += "print(len(c.predict(c.Cluster('dgx-h100'), [1, 2]).points))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"


def test_the_examples_in_the_docs_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for folder in ("datasets", "models", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
