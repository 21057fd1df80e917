"""Writes SmolLM2 as an 8-bit GGUF file, from its publisher's weights.

Usage: python .ci/smollm2_gguf.py 135M out.gguf
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def main(size: str, target: str) -> None:
    def fetch(name: str) -> Path:
        return Path(hf_hub_download(f"HuggingFaceTB/SmolLM2-{size}-Instruct", name))

    config, tokenizer, chat = (
        json.loads(fetch(f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    unfinished = Path(f"{target}.part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    writer.add_name(f"SmolLM2-{size}-Instruct")
    add_shape(writer, config)
    add_vocabulary(writer, tokenizer, config)
    writer.add_chat_template(chat["chat_template"])
    add_weights(writer, fetch("model.safetensors"), config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, path: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for source, values in tensors(path):
        name = names.get_name(source, try_suffixes=(".weight",))
        if "q_proj" in source or "k_proj" in source:
            # llama.cpp rotates neighbouring rows; these weights pair the two halves of each head.
            values = (
                values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            writer.add_tensor(name, gguf.quantize(values, eight_bits), raw_dtype=eight_bits)


def tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry
            first, last = entry["data_offsets"]
            # A bfloat16 is the upper half of a float32.
            widened = data[start + first : start + last].view(np.uint16).astype(np.uint32) << 16
            yield name, np.asarray(widened).view(np.float32).reshape(entry["shape"])


if __name__ == "__main__":
    main(*sys.argv[1:])
