"""The README's first steps, as it writes them, in an empty folder."""

import re
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
README = (CHECKOUT / "README.md").read_text()


@pytest.mark.parametrize("package", ["python", "node"])
def test_the_first_steps_work(package, request):
    project, launcher = request.getfixturevalue(package), ["npx", "--no"] if package == "node" else []
    steps = [line.split("#")[0].split() for line in re.findall(r"^runthrough (?:init|run) .*", README, re.MULTILINE)]
    assert len(steps) == 2
    said = [project.run(*launcher, *step) for step in steps]
    assert "1 passed" in said[-1]

    command, finding = re.search(
        r"^\$ (runthrough scan .*?)\n.*?^(FAIL.*?)\n", README, re.MULTILINE | re.DOTALL
    ).groups()
    project.write("florist.py", (CHECKOUT / "tests/agents/scan/florist/florist.py").read_text())
    # The agent's framework, which its user has already.
    project.env["PYTHONPATH"] = sysconfig.get_path("purelib")
    assert finding in project.run(*launcher, *command.split(), exits=1)
