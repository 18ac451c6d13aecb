"""An environment for Harbor where there is no Docker: the minimal system in $SYSTEM."""

import os
import shutil
import subprocess
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

# What a Dockerfile's ENV would set.
IMAGE_VARIABLES = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "GREETING": "hello there"}


def outside(path):
    return Path(os.environ["SYSTEM"], str(path).lstrip("/"))


class System(BaseEnvironment):
    @staticmethod
    def type():
        return "system"

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        for directory in "app", "logs/agent", "logs/verifier", "logs/artifacts":
            outside(directory).mkdir(parents=True, exist_ok=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(outside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        """As in a container, what a command leaves running stays until the trial ends."""
        variables = IMAGE_VARIABLES | (self._merge_env(env) or {})
        line = [
            shutil.which("chroot"),
            outside("/"),
            "env",
            f"--chdir={cwd or '/app'}",
            "bash",
            "-c",
            command,
        ]
        ran = subprocess.run(
            line,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout_sec,
        )
        return ExecResult(stdout=ran.stdout, stderr=ran.stderr, return_code=ran.returncode)
