"""Installs what `scripts/package` built, outside the checkout and with no Rust on PATH."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

BUILT = Path(__file__).parents[2] / "target" / "packages"


TABLE = json.loads((Path(__file__).parents[1] / "doors.json").read_text())


class Project:
    def __init__(self, folder, programs):
        self.folder = folder
        others = [
            path for path in os.get_exec_path() if not any(Path(path, name).exists() for name in ("cargo", "rustc"))
        ]
        self.env = {**os.environ, "PATH": os.pathsep.join([str(programs), *others]), "NO_COLOR": "1"}
        assert shutil.which("cargo", path=self.env["PATH"]) is None

    def run(self, *words, exits=0):
        done = subprocess.run(words, cwd=self.folder, env=self.env, text=True, capture_output=True, check=False)
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stdout + done.stderr

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def start_agent_pack(self, language):
        """Its scenarios pass, fail and are skipped, one each."""
        self.run("runthrough", "init", "desk", "--agent", language)
        assert "1 passed" in self.run("runthrough", "run", "--deny-warnings", "--formats", "html")
        assert "We open at nine." in (self.folder / "out/report.html").read_text()
        wrong = "tags: [late]\nturns:\n  - user: Hi\n    model: [say: Hello]\n    expect: [content_includes: Goodbye]\n"
        self.write("desk/scenarios/farewell.yaml", wrong)
        self.write(
            "desk/scenarios/judged.yaml", "turns: [{user: Hi, model: [say: Hello], expect: [llm_judge: Is kind]}]"
        )

    def write_pack_with_a_key_that_no_run_has(self):
        self.write("p/pack.yaml", "format: 1\nname: p\nworkflow: {entry: a, states: {a: {prompt: Help.}}}")
        for name, check in [("greets", "content_includes: Hello"), ("unpaid", "store: {refunds: {$absent: true}}")]:
            self.write(f"p/scenarios/{name}.yaml", f"turns: [{{user: Hi, model: [say: Hello], expect: [{check}]}}]")

    def write_row(self, row):
        """Returns what a test runner should exit with, if it is 0 or 1."""
        self.env |= row["variables"]
        for path, text in row["files"].items():
            self.write(f"desk/{path}", text)
        return min(row["exits"], 1)

    def check_ui(self):
        words = ["runthrough", "ui", "desk"]
        with subprocess.Popen(words, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True) as ui:
            try:
                address, direct = (
                    ui.stdout.readline().split()[1],
                    urllib.request.build_opener(urllib.request.ProxyHandler({})),
                )
                assert b"runthrough-ui" in direct.open(address).read()
                assert direct.open(address + "runner_bg.wasm").read(4) == b"\0asm"
                assert b'\\"verdict\\":\\"passed' in direct.open(address + "api/run", b'{"reach": "usual"}').read()
            finally:
                ui.terminate()


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    installer = Project(folder, folder / "bin")
    installer.run("pip", "install", "--no-index", *BUILT.glob("*.whl"))
    installer.run("pip", "install", "pytest", "pytest-xdist", "mypy")
    return folder


@pytest.fixture
def python(environment, tmp_path):
    return Project(tmp_path, environment / "bin")


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    installer = Project(folder, folder)
    installer.write("package.json", '{"type": "module"}')
    installer.run(
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "vitest@3",
        "typescript@5",
        *BUILT.glob("*.tgz"),
    )
    installer.run("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts")
    return folder / "node_modules"


@pytest.fixture
def node(modules, request):
    project = Project(modules.parent / request.node.name.translate({ord("["): "-", ord("]"): None}), modules / ".bin")
    project.write("package.json", '{"type": "module"}')
    return project


@pytest.fixture(params=TABLE, ids=[row["name"].replace(" ", "-") for row in TABLE])
def row(request):
    """A suite, and what the command exits with."""
    return request.param
