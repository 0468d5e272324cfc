"""Installs each peer into its own virtual environment under .peers/."""

import functools
import venv
from pathlib import Path

from benchmarks.processes import REPOSITORY_ROOT, Command
from subchar_tf.core.console import log_message

REQUIREMENTS = {
    "opennmt-tf": ["OpenNMT-tf[tensorflow]==2.32.0"],
    # On Linux, the torch wheel of PyPI is a CUDA build.
    "eole": ["eole==0.6.4", "torch==2.13.0", "aiohttp"],  # aiohttp is undeclared by eole
    "ctranslate2": ["ctranslate2==4.9.5"],
}


@functools.cache
def prepare_python(peer: str) -> Path:
    """Returns the interpreter of `peer`, after installing it if its requirements changed."""
    directory, requirements = REPOSITORY_ROOT / ".peers" / peer, REQUIREMENTS[peer]
    python, stamp_file = directory / "bin/python", directory / "requirements.txt"
    if not stamp_file.exists() or stamp_file.read_text().split() != requirements:
        log_message(f"Installing {peer} into {directory}")
        venv.create(directory, with_pip=True, symlinks=True)
        Command([python, "-m", "pip", "install", "--quiet", *requirements]).run()
        stamp_file.write_text("\n".join(requirements) + "\n")
    return python
