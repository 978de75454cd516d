"""The classifier's network: a frozen encoder, and the small head that is trained on top of it."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from shared.moderation.encoder import MODEL_FILE, TOKENIZER_FILE

HEAD_FILE = Path(__file__).with_name("head.onnx")


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # It runs on the calling thread alone. A pool would spin, and starve the language model beside it.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._session = _session(folder / MODEL_FILE)
        tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.padding = None
        # The model's own limit, which a passage is too short to reach in any script but Hangul.
        tokenizer.truncation = Truncation(max_length=512)
        self._tokenizer = tokenizer.compile()

    def states(self, passage: str) -> NDArray[np.float32]:
        """A vector for each token. One passage a call: in a batch, quantisation lets them sway each other."""
        ids = np.array([self._tokenizer.encode(passage).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0])


class Network:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder)
        self._head = _session(HEAD_FILE)

    def score(self, passage: str, hinted: bool) -> tuple[float, float]:
        """How likely the passage is to be abuse, and only to mention some, each from 0 to 1."""
        inputs = {"states": self._encoder.states(passage), "hinted": np.array([[hinted]], dtype=np.float32)}
        abuse, mention = self._head.run(None, inputs)[0][0]
        return round(float(abuse), 4), round(float(mention), 4)
