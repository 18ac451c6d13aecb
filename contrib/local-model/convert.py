"""Convert a SmolLM3 checkpoint (bfloat16 safetensors) to an 8-bit GGUF file for llama.cpp.

llama.cpp's own converter needs PyTorch, and its binary packages leave it out.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3

# Without AVX, as conda-forge builds it, llama.cpp is several times faster on this than on 4 bits.
QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    tokens = {
        number: (text, gguf.TokenType.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens[token["id"]] = (token["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))), strict=True)

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # Llama 3's word splitting, with no start token
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def read_tensors(shard: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """A shard is the length of a JSON index, that index, and the data."""
    content = np.memmap(shard, mode="r")
    data = 8 + int.from_bytes(content[:8].tobytes(), "little")
    index = json.loads(content[8:data].tobytes())
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{shard}: {name} is {entry['dtype']}, not BF16")
        start, end = entry["data_offsets"]
        bits = content[data + start : data + end].view("<u2").astype(np.uint32)
        bits <<= 16  # a bfloat16 is the top half of a float32
        yield name, bits.view(np.float32).reshape(entry["shape"])


def interleave_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + n/2; llama.cpp, with its neighbour."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    for shard in sorted(checkpoint.glob("*.safetensors")):
        for name, weights in read_tensors(shard):
            if name.endswith("q_proj.weight"):
                weights = interleave_halves(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weights = interleave_halves(weights, config["num_key_value_heads"])
            kind = QUANTISATION if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
            gguf_name = names[name.removesuffix(".weight")] + ".weight"
            writer.add_tensor(gguf_name, gguf.quantize(weights, kind), raw_dtype=kind)


def convert(checkpoint: Path, output: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    add_shape(writer, config)
    add_tokenizer(writer, checkpoint)
    add_tensors(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file(progress=True)
    writer.close()
