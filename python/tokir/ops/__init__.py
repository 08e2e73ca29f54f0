"""Each op of the tok dialect, as a function of arrays.

Called on real arrays, an op compiles a program of its own when first needed. Under
`tokir.jit` it becomes part of the function's program.
"""

import sys

from ._dispatch import combine, combine_grad, dispatch_plan
from ._embedding import (
    codebook_sum,
    codebook_sum_grad,
    embedding,
    embedding_grad,
    embedding_renorm,
    embedding_sparse_grad,
)
from ._logits import (
    cross_entropy,
    cross_entropy_grad,
    log_probs,
    log_probs_grad,
    token_mask,
    topk,
    vocab_mask,
)
from ._packing import key_bias, pad, pair_bias, unpad, unpad_plan
from ._routing import grouped_topk, grouped_topk_grad, route_weights
from ._sampling import logit_bias, penalize, sample

# A pickle names its function's module, and those of release 0.1 name this one.
sys.modules[f"{__name__}._vocabulary"] = sys.modules[f"{__name__}._logits"]

__all__ = [
    "codebook_sum",
    "codebook_sum_grad",
    "combine",
    "combine_grad",
    "cross_entropy",
    "cross_entropy_grad",
    "dispatch_plan",
    "embedding",
    "embedding_grad",
    "embedding_renorm",
    "embedding_sparse_grad",
    "grouped_topk",
    "grouped_topk_grad",
    "key_bias",
    "log_probs",
    "log_probs_grad",
    "logit_bias",
    "pad",
    "pair_bias",
    "penalize",
    "route_weights",
    "sample",
    "token_mask",
    "topk",
    "unpad",
    "unpad_plan",
    "vocab_mask",
]
