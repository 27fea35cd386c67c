"""The child process that runs llama.cpp. It reads its settings on stdin, and lives until stdin closes.

It is run as a script and imports nothing of Branchwise, so that it starts quickly.
"""

import json
import os
import sys
import threading
from typing import Any

LARGEST_WINDOW = 8192  # the attention cache is allocated whole: 0.6 GB for the default model
BATCH = 128  # a cancelled request stops between batches; larger ones are no faster on a CPU


def serve(path: str, key: str, threads: int) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.api_keys = [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 1  # errors alone
    params.n_ctx = LARGEST_WINDOW
    params.n_parallel = 1  # a prefix is reused only within a slot
    params.cache_ram_mib = 256  # keeps a reading's evidence across a request about something else
    params.n_threads_http = 4
    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.n_batch = params.n_ubatch = BATCH
    devices = {device["type"] for device in xllamacpp.get_device_info()}
    if devices == {xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_CPU}:
        # Flash attention slows a CPU's decoding, and fitting the model to a GPU's memory loads it twice.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.fit_params = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    return xllamacpp.Server(params)


def exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # not the buffered stream, whose lock Python needs in order to exit
    os._exit(0)


if __name__ == "__main__":
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        server = serve(**settings)
    except RuntimeError:  # llama.cpp has logged the cause, which a traceback would bury
        sys.exit(1)
    print(server.listening_address, flush=True)
    threading.Event().wait()
