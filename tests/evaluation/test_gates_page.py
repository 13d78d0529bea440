"""The test file and the workflow that docs/evaluation.md gives to copy."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "evaluation.md").read_text(encoding="utf-8")
AGENT = """
import parlour

LAYOUT = parlour.batch("olympics", 1).layout

def policy(observations, masks):
    wanted = LAYOUT.split(observations)["hand"] * {slots} - 0.45
    return (abs(wanted - range(10)) + 99 * (masks == 0)).argmin(1)
"""


def block(language, containing=""):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    (found,) = (text for text in blocks if containing in text)
    return found


def test_the_test_file_passes_and_fails_for_a_weak_agent():
    module = {}
    exec(block("python", "def test_"), module)
    tests = [value for name, value in module.items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        module["AGENT"] = "card_counter"
        test()
        module["AGENT"] = "recent,notebook=2"
        with pytest.raises(AssertionError, match=r"^FAILED: recent,notebook=2 is "):
            test()


@pytest.mark.slow
def test_the_workflow_passes_the_same_agent_and_fails_a_worse_one(tmp_path):
    summary = tmp_path / "summary.md"
    environment = os.environ | {
        "GITHUB_STEP_SUMMARY": str(summary),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": str(ROOT),
    }

    def run(script, slots):
        (tmp_path / "my_agent.py").write_text(AGENT.format(slots=slots))
        return subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment).returncode

    step = yaml.safe_load(block("yaml"))["jobs"]["gate"]["steps"][-1]["run"]
    assert run(block("sh", "> baseline.json"), slots=8) == 0
    assert (run(step, slots=8), run(step, slots=6)) == (0, 1)
    verdicts = re.findall(r"^(passed|FAILED): my_agent", summary.read_text(), re.MULTILINE)
    assert verdicts == ["passed", "FAILED"]
