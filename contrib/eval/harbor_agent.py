"""agentpipe as an agent of Harbor, the runner of Terminal-Bench. See doc/evaluation.md."""

import json
import shlex
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec, ProviderAccess
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed import base
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory
from harbor_trajectory import read_stream, to_trajectory

BUILD = Path(__file__).resolve().parents[2] / "build"
PREFIX = "/installed-agent/agentpipe"
MCP_CONFIG = "/installed-agent/mcp.json"
STREAM = "agentpipe.jsonl"

# The container is the sandbox, Harbor has its own time limit, and it grades after we have exited.
FLAGS = (
    "--cwd . --sandbox none --permission off --keep-jobs --max-steps 1000000 --tool-timeout 24h"
    " --no-session --no-deltas"
)
# Each command has its own value for these.
PER_COMMAND = {"TMPDIR", "PWD", "OLDPWD", "SHLVL", "_"}
# Harbor's URLs for these providers lack the API's version, which agent-run adds to these variables.
URL_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "gemini": "GOOGLE_GEMINI_BASE_URL"}
# Any other code is the agent's own failure, which Harbor grades and does not retry.
ERRORS = {
    "RATE_LIMITED": base.ApiRateLimitError,
    "QUOTA_EXHAUSTED": base.ApiUsageLimitError,
    "PROVIDER_ERROR": base.UnknownApiError,
    "CONNECTION_FAILED": base.NetworkConnectionError,
    "AUTH_FAILED": base.AgentAuthenticationError,
    "BAD_CONFIG": base.ModelNotFoundError,
    "CONTEXT_OVERFLOW": base.ContextWindowExceededError,
    "OUTPUT_TRUNCATED": base.OutputTokenExceededError,
    "REFUSED": base.AgentSafetyRefusalError,
}


class Options(InstalledAgentOptions):
    bundle: Path | None = None


def newest_bundle(machine: str) -> Path:
    bundles = list(BUILD.glob(f"agentpipe-*-linux-{machine}.tar.gz"))
    if not bundles:
        raise RuntimeError(f"{BUILD} has no bundle for {machine}; run contrib/setup bundle on one")
    return max(bundles, key=lambda bundle: bundle.stat().st_mtime)


class Agentpipe(base.BaseInstalledAgent):
    capabilities = AgentCapabilities(
        atif=True,
        base_url=True,
        reasoning_effort=True,
        skills=True,
        mcp_servers=True,
        mcp_http_headers=True,
    )
    options_model = Options
    MODEL_CONNECTION = ModelConnectionSpec(
        agent_provider_access=ProviderAccess(["AGENT_API_KEY"], ["AGENT_BASE_URL"])
    )
    # Harbor's own patterns are left out: they are words that a failed task's text may hold too.
    ERROR_PATTERNS = tuple(
        base.ErrorPattern(rf'(?m)^\{{"type":"result".*"code":"{code}"', error)
        for code, error in ERRORS.items()
    )

    @staticmethod
    def name() -> str:
        return "agentpipe"

    def get_version_command(self) -> str:
        return f"{PREFIX}/bin/agent-run --version | cut -d ' ' -f 3"

    async def install(self, environment: BaseEnvironment) -> None:
        machine = (await self.exec_as_root(environment, "uname -m")).stdout.strip()
        await environment.upload_file(
            self.options.bundle or newest_bundle(machine), f"{PREFIX}.tar.gz"
        )
        await self.exec_as_root(
            environment,
            f"mkdir -p {PREFIX} && tar -xzf {PREFIX}.tar.gz -C {PREFIX} --strip-components=1",
        )

    def model_settings(self) -> dict[str, str]:
        """Only one key enters the container."""
        if not self.model_name:
            raise ValueError("give --model PROVIDER/NAME")
        provider = self.model_name.split("/")[0]
        connection = self.model_connection
        # Harbor prefers a provider's key, which would then go to the server of AGENT_BASE_URL.
        own_key = None if self._model_api_key_name else self._get_env("AGENT_API_KEY")
        key = own_key or connection.api_key or self._get_env(f"{provider.upper()}_API_KEY")
        url_variable = "AGENT_BASE_URL"
        if connection.base_url_source_name != url_variable:
            url_variable = URL_VARIABLES.get(provider, url_variable)
        settings = {
            "AGENT_MODEL": self.model_name,
            "AGENT_API_KEY": key,
            url_variable: connection.user_supplied_base_url,
        }
        return {name: value for name, value in settings.items() if value}

    async def image_variables(self, environment: BaseEnvironment) -> list[str]:
        """The names alone are read, so that no value reaches a log."""
        names = (await self.exec_as_agent(environment, "compgen -e")).stdout.split()
        connection = self.model_connection
        keys = {connection.api_key_source_name, *connection.api_key_candidate_names}
        return sorted(set(names) - keys - PER_COMMAND)

    def mcp_config(self, variables: list[str]) -> str:
        servers: dict[str, Any] = {}
        for server in self.mcp_servers:
            if server.transport == "stdio":
                env = {name: f"${{{name}}}" for name in variables}
                entry = {"command": server.command, "args": server.args, "env": env}
            else:
                references = self.mcp_header_env.refs.get(server.name, {})
                headers = {header: f"${{{name}}}" for header, name in references.items()}
                entry = {"url": server.url, "headers": headers}
            servers[server.name] = {"type": server.transport, **entry}
        return json.dumps({"mcpServers": servers})

    @base.with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        variables = await self.image_variables(environment)
        flags = [*FLAGS.split(), *(f"--env={name}" for name in variables)]
        if self.options.reasoning_effort:
            flags += ["--effort", self.options.reasoning_effort]
        if self.skills_dir:
            flags += ["--skill", self.skills_dir]
        if self.mcp_servers:
            flags += ["--mcp-config", MCP_CONFIG]
            await self._upload_config_text(
                environment,
                content=self.mcp_config(variables),
                remote_path=MCP_CONFIG,
                filename="mcp.json",
            )
        await self.exec_as_agent(
            environment,
            f"{PREFIX}/bin/agent-prompt -m {shlex.quote(instruction)}"
            f" | {PREFIX}/bin/agent-run {shlex.join(flags)}"
            f" | tee {shlex.quote(str(self.environment_logs_dir / STREAM))} | tail -n 1",
            env=self.model_settings() | self.mcp_header_env.env,
        )

    def convert_trajectory(self, logs_dir: Path) -> Trajectory | None:
        return to_trajectory(read_stream(logs_dir / STREAM), self.version() or "unknown")

    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.convert_trajectory(self.logs_dir)
        if not trajectory:
            return
        text = json.dumps(trajectory.to_json_dict(), indent=2)
        (self.logs_dir / "trajectory.json").write_text(text)
        context.n_input_tokens = trajectory.final_metrics.total_prompt_tokens
        context.n_cache_tokens = trajectory.final_metrics.total_cached_tokens
        context.n_output_tokens = trajectory.final_metrics.total_completion_tokens
        context.cost_usd = trajectory.final_metrics.total_cost_usd
