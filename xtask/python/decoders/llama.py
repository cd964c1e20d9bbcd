"""Decoding one sequence in llama.cpp, through its C interface."""

import ctypes
from pathlib import Path

import llama_cpp as llama
import numpy as np

from decoders.files import GGUF
from tensor_files import Array


class Decoder:
    flash_attention = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED

    def __init__(self, folder: Path, threads: int) -> None:
        llama.llama_backend_init()
        options = llama.llama_model_default_params()
        # A mapped file would count as memory beside the weights that are repacked from it.
        options.load_mode = llama.LLAMA_LOAD_MODE_NONE
        self.model = llama.llama_model_load_from_file(bytes(folder / GGUF), options)
        if not self.model:
            raise RuntimeError(f"llama.cpp cannot load {folder / GGUF}")
        self.vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self.model))
        self.threads, self.room = threads, 0
        self.context = None

    def reset(self, mask: Array, room: int) -> None:
        if room != self.room:
            if self.context:
                llama.llama_free(self.context)
            options = llama.llama_context_default_params()
            options.n_ctx = self.room = room
            options.n_threads = options.n_threads_batch = self.threads
            options.flash_attn_type = self.flash_attention
            self.context = llama.llama_init_from_model(self.model, options)
        llama.llama_memory_clear(llama.llama_get_memory(self.context), False)

    def feed(self, ids: Array) -> Array:
        tokens = (ctypes.c_int32 * ids.size)(*ids[0].tolist())
        # Such a batch asks for the logits of its last position only.
        if status := llama.llama_decode(self.context, llama.llama_batch_get_one(tokens, ids.size)):
            raise RuntimeError(f"llama_decode returned {status}")
        logits = llama.llama_get_logits_ith(self.context, -1)
        return np.ctypeslib.as_array(logits, (1, self.vocabulary))


class FlashDecoder(Decoder):
    flash_attention = llama.LLAMA_FLASH_ATTN_TYPE_ENABLED
