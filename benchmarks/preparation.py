"""Installs the peers and fills the cache. It measures nothing, so the machine may be busy."""

from benchmarks.backends import prepare_backends
from benchmarks.levels import LEVELS
from benchmarks.peers.environments import REQUIREMENTS, prepare_python
from benchmarks.peers.token_files import prepare_peer_corpus
from benchmarks.workspace import Workspace


def run_preparation(workspace: Workspace) -> None:
    for peer in REQUIREMENTS:
        if peer != "eole" or not workspace.settings.eole_python:
            prepare_python(peer)
    prepare_peer_corpus(workspace)
    for overrides in LEVELS.values():
        workspace.prepare_dataset(**overrides)
    if workspace.settings.job_dir:
        prepare_backends(workspace)
