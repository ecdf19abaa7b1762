"""A real llama.cpp server with a tiny model. It is installed once, with micromamba."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import gguf
import httpx
import numpy as np
from huggingface_hub import snapshot_download

from tests.support.model import CACHE
from tests.support.waiting import free_port, listening, until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def server_program():
    prefix = CACHE / "llama"
    if not (prefix / "bin/llama-server").exists():
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(
            ["micromamba", "create", "-q", "-y", "-p", prefix, *channel, "llama.cpp=*=cpu*"], check=True
        )
    return prefix / "bin/llama-server"


def model_file():
    path = CACHE / "smollm2-135m.gguf"
    if not path.exists():
        files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        source = snapshot_download(MODEL, allow_patterns=files, local_dir=CACHE / MODEL.replace("/", "--"))
        convert(Path(source), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def read_tensors(path):
    """The weights are bfloat16, which is the upper half of a float32."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8], "little")
    for name, about in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            low, high = about["data_offsets"]
            halves = data[start + low : start + high].view(np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(about["shape"])


def convert(source, target):
    """llama.cpp's own converter needs torch, which is far larger than the model."""
    shape, tokenizer, chat = (
        json.loads((source / f"{name}.json").read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    writer.add_rope_freq_base(shape["rope_theta"])
    vocabulary, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(shape["bos_token_id"])
    writer.add_eos_token_id(shape["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    heads = {"q_proj": shape["num_attention_heads"], "k_proj": shape["num_key_value_heads"]}
    for name, weights in read_tensors(source / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype(np.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder, key_file):
    port = free_port()
    command = [server_program(), "-m", model_file(), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    command += ["-c", "4096", "-t", "1", "-np", "1", "--api-key-file", key_file]
    log = folder / "llama.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            health = f"http://127.0.0.1:{port}/health"
            until(
                lambda: listening(port) and httpx.get(health, trust_env=False).is_success, log.read_text, 180
            )
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
