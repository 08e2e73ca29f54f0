"""PyTorch layers and functions, built on custom ops in `torch.ops.tokir`.

The vocabulary is split over a `mesh`, as DTensors, or over a `group`, as plain tensors.
Without either, nothing is split.
"""

import sys

from ._clipping import clip_grad_norm_
from ._dispatch import DispatchPlan, combine, dispatch
from ._embedding import CodebookEmbedding, ParallelEmbedding
from ._fused_head import linear_cross_entropy, linear_log_probs
from ._head import ParallelHead
from ._log_probs import LogProbs, log_probs
from ._logits import vocab_parallel_cross_entropy, vocab_parallel_topk
from ._lookup import embedding
from ._masks import token_mask, vocab_mask
from ._model_routers import take_over_routers
from ._packing import make_attention_bias, pad, pad_input, unpad, unpad_input
from ._replay import record_routing, replay_routing
from ._router import GroupedTopKRouter
from ._router_losses import load_balancing_loss, router_z_loss
from ._routing import grouped_topk, route_weights
from ._sampling import logit_bias, penalize, sample
from ._style import VocabParallel

# A saved model names its layers' modules, and those of release 0.1 name these.
sys.modules[f"{__name__}._padding"] = sys.modules[f"{__name__}._packing"]
sys.modules[f"{__name__}._vocabulary"] = sys.modules[f"{__name__}._logits"]

__all__ = [
    "CodebookEmbedding",
    "DispatchPlan",
    "GroupedTopKRouter",
    "LogProbs",
    "ParallelEmbedding",
    "ParallelHead",
    "VocabParallel",
    "clip_grad_norm_",
    "combine",
    "dispatch",
    "embedding",
    "grouped_topk",
    "linear_cross_entropy",
    "linear_log_probs",
    "load_balancing_loss",
    "log_probs",
    "logit_bias",
    "make_attention_bias",
    "pad",
    "pad_input",
    "penalize",
    "record_routing",
    "replay_routing",
    "route_weights",
    "router_z_loss",
    "sample",
    "take_over_routers",
    "token_mask",
    "unpad",
    "unpad_input",
    "vocab_mask",
    "vocab_parallel_cross_entropy",
    "vocab_parallel_topk",
]
