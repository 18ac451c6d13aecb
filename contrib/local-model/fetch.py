"""Usage: fetch.py FOLDER. Puts the best small model to be had there, as NAME.gguf."""

import shutil
import sys
from pathlib import Path

from convert import convert
from huggingface_hub import hf_hub_download, snapshot_download


def fetch_qwen3(work: Path) -> Path:
    return Path(hf_hub_download("Qwen/Qwen3-1.7B-GGUF", "Qwen3-1.7B-Q8_0.gguf", local_dir=work))


def fetch_smollm3(work: Path) -> Path:
    wanted = ["config.json", "tokenizer*.json", "model-*.safetensors"]
    snapshot_download("HuggingFaceTB/SmolLM3-3B", allow_patterns=wanted, local_dir=work)
    say("converting it to GGUF")
    convert(work, work / "model.gguf")
    return work / "model.gguf"


MODELS = [("qwen3-1.7b", "1.8 GB", fetch_qwen3), ("smollm3-3b", "6.2 GB", fetch_smollm3)]


def say(text: str) -> None:
    print(f"with-model: {text}", file=sys.stderr)


def main(folder: Path) -> int:
    work = folder / "partial"  # outlives a failure, so that whole files are not fetched twice
    for name, size, fetch in MODELS:
        say(f"downloading {name} ({size}, once)")
        try:
            fetch(work / name).rename(folder / f"{name}.gguf")
        except Exception as error:  # the hub's client passes on those of its HTTP library too
            say(f"{name}: " + str(error).strip().partition("\n")[0])
            continue
        shutil.rmtree(work)
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
