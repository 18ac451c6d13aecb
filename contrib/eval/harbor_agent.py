"""agentpipe as an agent of Harbor, the runner of Terminal-Bench. See doc/evaluation.md."""

import json
import shlex
import subprocess
from pathlib import Path

from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCE = "/installed-agent/agentpipe"
STREAM = "agentpipe.jsonl"


class Agentpipe(BaseInstalledAgent):
    @staticmethod
    def name() -> str:
        return "agentpipe"

    def get_version_command(self) -> str:
        return "agent-run --version | cut -d ' ' -f 3"

    async def install(self, environment: BaseEnvironment) -> None:
        """Builds what this checkout has committed, against the task's own libraries."""
        archive = self.logs_dir.absolute() / "setup" / "agentpipe.tar.gz"
        subprocess.run(["git", "-C", CHECKOUT, "archive", "-o", archive, "HEAD"], check=True)
        await environment.upload_file(archive, f"{SOURCE}.tar.gz")
        archive.unlink()
        await self.exec_as_root(
            environment,
            f"mkdir {SOURCE} && cd {SOURCE} && tar -xf {SOURCE}.tar.gz"
            " && WERROR= contrib/setup build && make install",
        )

    def settings(self) -> dict[str, str]:
        """Only the chosen provider's key enters the container."""
        if not self.model_name:
            raise ValueError("give --model PROVIDER/NAME")
        provider = self.model_name.split("/")[0].upper()
        settings = {
            "AGENT_MODEL": self.model_name,
            "AGENT_BASE_URL": self._get_env("AGENT_BASE_URL"),
            "AGENT_API_KEY": self._get_env("AGENT_API_KEY", f"{provider}_API_KEY"),
        }
        return {name: value for name, value in settings.items() if value}

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        # The container is the sandbox, and its tasks install packages and edit /etc.
        await self.exec_as_agent(
            environment,
            f"agent-prompt -m {shlex.quote(instruction)}"
            " | agent-run --cwd . --sandbox none --permission off --no-session --no-deltas"
            f" | tee {shlex.quote(str(self.environment_logs_dir / STREAM))} | agent-render",
            env=self.settings(),
        )

    def populate_context_post_run(self, context: AgentContext) -> None:
        """Sums the steps, since a run that Harbor's timeout ends has no result."""
        stream = self.logs_dir / STREAM
        lines = stream.read_bytes().split(b"\n")[:-1] if stream.exists() else []
        steps = [event["usage"] for event in map(json.loads, lines) if event["type"] == "usage"]

        def total(*fields: str) -> int:
            return sum(step.get(field, 0) for step in steps for field in fields)

        context.n_input_tokens = total("input_tokens", "cache_read_tokens", "cache_write_tokens")
        context.n_cache_tokens = total("cache_read_tokens")
        context.n_output_tokens = total("output_tokens")
        if steps and all("cost_usd" in step for step in steps):
            context.cost_usd = sum(step["cost_usd"] for step in steps)
