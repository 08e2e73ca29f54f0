"""PyTorch layers and functions, built on custom ops in `torch.ops.tokir`.

A `group` is the `torch.distributed` group that splits the vocabulary. None, the
default, means that nothing is split.
"""

import sys

from ._embedding import CodebookEmbedding, ParallelEmbedding
from ._logits import vocab_parallel_cross_entropy, vocab_parallel_topk
from ._packing import make_attention_bias, pad_input, unpad_input
from ._routing import GroupedTopKRouter, grouped_topk

# A saved model names its layers' modules, and those of release 0.1 name these.
sys.modules[f"{__name__}._padding"] = sys.modules[f"{__name__}._packing"]
sys.modules[f"{__name__}._router"] = sys.modules[f"{__name__}._routing"]
sys.modules[f"{__name__}._vocabulary"] = sys.modules[f"{__name__}._logits"]

__all__ = [
    "CodebookEmbedding",
    "GroupedTopKRouter",
    "ParallelEmbedding",
    "grouped_topk",
    "make_attention_bias",
    "pad_input",
    "unpad_input",
    "vocab_parallel_cross_entropy",
    "vocab_parallel_topk",
]
