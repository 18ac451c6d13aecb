"""Usage: fetch.py server|model DIR. Puts llama-server or the model there, and shows progress."""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from convert import convert
from huggingface_hub import snapshot_download


def say(text: str) -> None:
    print(f"with-model: {text}", file=sys.stderr)


async def install(prefix: Path, downloads: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"],
        ["llama.cpp >=9222 cpu*"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads)


def fetch_server(cache: Path, work: Path) -> None:
    """A conda prefix cannot be renamed, so a link to it, made last, says that it is whole."""
    say("installing llama.cpp from conda-forge (once)")
    shutil.rmtree(cache / "llama.cpp", ignore_errors=True)
    asyncio.run(install(cache / "llama.cpp", work))
    (cache / "llama-server").unlink(missing_ok=True)
    (cache / "llama-server").symlink_to("llama.cpp/bin/llama-server")


def fetch_model(cache: Path, work: Path) -> None:
    say("downloading SmolLM3-3B (6.2 GB, once)")
    wanted = ["config.json", "tokenizer*.json", "model-*.safetensors"]
    snapshot_download("HuggingFaceTB/SmolLM3-3B", allow_patterns=wanted, local_dir=work)
    say("converting it to GGUF")
    convert(work, work / "model.gguf")
    (work / "model.gguf").rename(cache / "smollm3-3b.gguf")


def main(what: str, cache: Path) -> None:
    work = cache / "partial" / what  # outlives a failure, so that nothing is fetched twice
    try:
        {"server": fetch_server, "model": fetch_model}[what](cache, work)
    except Exception as error:  # each client passes on those of its HTTP library too
        say(str(error).strip())
        sys.exit(1)
    shutil.rmtree(work)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
