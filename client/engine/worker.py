"""llama.cpp's server for one model, as a program.

It reads one line of JSON from its standard input, so that the key shows in no process list, and answers with
its address. It ends when that input closes, as it does when the parent dies, even by SIGKILL.
"""

import json
import os
import sys
import threading
from typing import Any

import xllamacpp  # type: ignore[import-untyped]


def _parameters(order: dict[str, Any]) -> Any:
    params = xllamacpp.CommonParams()
    params.model.path = order["path"]
    params.model_alias = {order["name"]}
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [order["key"]]
    params.ui = params.endpoint_slots = False
    params.n_parallel = order["slots"]
    # In one pool, the samples of a call share their prompt's memory.
    params.kv_unified = True
    params.n_ctx, params.kv_unified_per_slot = order["pool"], order["context"]
    # A prompt that leaves its slot is kept here, so that the judge and a persona never evict each other.
    params.cache_ram_mib = order["cache"] // 2**20
    params.sleep_idle_seconds = order["idle"]
    kinds = xllamacpp.ggml_backend_dev_type
    gpus = (kinds.GGML_BACKEND_DEVICE_TYPE_GPU, kinds.GGML_BACKEND_DEVICE_TYPE_IGPU)
    if not any(device["type"] in gpus for device in xllamacpp.get_device_info()):
        # On a CPU, flash attention reads a prompt a little faster, and writes much slower as the context grows.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        # A call that is cancelled ends only with its batch, which would take minutes at the default size.
        params.n_batch = params.n_ubatch = 128
    return params


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent).start()
    try:
        server = xllamacpp.Server(_parameters(order))
    except RuntimeError:  # llama.cpp has logged the cause.
        os._exit(1)
    print(server.listening_address, flush=True)
    threading.Event().wait()
