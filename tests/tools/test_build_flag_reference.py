"""docs/flags.md is what tools/build_flag_reference.py prints, and it covers every command."""

import subprocess
import sys

from tools.build_flag_reference import COMMANDS

PACKAGES = ("subchar_tf", "tfrecords_builder", "export", "trainer", "benchmarks")


def test_flag_reference_is_up_to_date(pytestconfig):
    command = [sys.executable, "-X", "utf8", "-m", "tools.build_flag_reference"]
    expected = subprocess.check_output(command, cwd=pytestconfig.rootpath, encoding="utf-8")
    actual = (pytestconfig.rootpath / "docs/flags.md").read_text(encoding="utf-8")
    assert actual == expected, "Run: python -m tools.build_flag_reference > docs/flags.md"


def test_flag_reference_lists_every_command(pytestconfig):
    root = pytestconfig.rootpath
    expected = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__main__")
        for package in PACKAGES
        for path in (root / package).rglob("*.py")
        if "cli.run_command(" in path.read_text(encoding="utf-8")
    }
    assert expected == {command for command in COMMANDS if not command.startswith("tools.")}
