"""Turning a SmolLM2 checkpoint (the Llama architecture, in safetensors) into a quantised GGUF file."""

import importlib
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import safe_open

from ari_shared.base.errors import BadInput

_WIDE_ENOUGH_FOR_4_BITS = 2048
_SIZES = {
    "add_block_count": "num_hidden_layers",
    "add_context_length": "max_position_embeddings",
    "add_embedding_length": "hidden_size",
    "add_feed_forward_length": "intermediate_size",
    "add_head_count": "num_attention_heads",
    "add_head_count_kv": "num_key_value_heads",
    "add_layer_norm_rms_eps": "rms_norm_eps",
    "add_rope_freq_base": "rope_theta",
}
_ROTARY_HEADS = {"q_proj": "num_attention_heads", "k_proj": "num_key_value_heads"}


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "llama" or not (folder / "merges.txt").exists():
        raise BadInput("only SmolLM2 checkpoints can be converted; serve other models with Ollama or llama.cpp")
    writer = gguf.GGUFWriter(target, "llama")
    for method, key in _SIZES.items():
        getattr(writer, method)(config[key])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    _add_tokenizer(writer, folder)
    _add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: Any, folder: Path) -> None:
    described = json.loads((folder / "tokenizer.json").read_text())
    by_id = {number: piece for piece, number in described["model"]["vocab"].items()}
    control = {added["id"] for added in described["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types([kinds[number in control] for number in range(len(by_id))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _add_tensors(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    importlib.import_module("ml_dtypes")  # gives numpy the bfloat16 that the weights are stored in
    kinds = gguf.GGMLQuantizationType
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    usual = kinds.Q4_0 if config["hidden_size"] >= _WIDE_ENOUGH_FOR_4_BITS else kinds.Q8_0
    with safe_open(folder / "model.safetensors", "np") as stored:
        for name in stored.offset_keys():
            values, layer = stored.get_tensor(name).astype(np.float32), name.split(".")[-2]
            if layer in _ROTARY_HEADS:
                # llama.cpp rotates neighbouring rows; the checkpoint pairs each row with the one half a head away.
                rows = np.arange(len(values)).reshape(config[_ROTARY_HEADS[layer]], 2, -1)
                values = values[rows.transpose(0, 2, 1).ravel()]
            kind = kinds.F32 if values.ndim == 1 else kinds.Q8_0 if layer == "embed_tokens" else usual
            writer.add_tensor(
                names.get_name(name, try_suffixes=(".weight",)), gguf.quantize(values, kind), raw_dtype=kind
            )
