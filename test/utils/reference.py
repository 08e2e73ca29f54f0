"""What each op means, in plain NumPy. It shares nothing with the compiler.

Functions take an op's operands and attributes under their own names. Bad ids and
indices contribute zeros, as they do in a program built with --no-checks.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import ml_dtypes
import numpy as np


def round_to(values, dtype):
    """Rounds as the ops do: to f32, in which they compute, and then to `dtype`."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values).astype(np.float32).astype(dtype)


def best_first(values):
    """The positions along the last axis in order: NaN first, ties by position."""
    with np.errstate(invalid="ignore"):
        values = values.astype(np.float64)
    is_nan = np.isnan(values)
    return np.lexsort((np.where(is_nan, 0.0, -values), ~is_nan), axis=-1)


# Embedding


def embedding(table, ids, shard_offset=0, *, pad_id=None, vocab_size=None):
    vocab_size = len(table) if vocab_size is None else vocab_size
    result = np.zeros(ids.shape + table.shape[1:], table.dtype)
    for position, token in np.ndenumerate(ids.astype(object)):
        row = token - shard_offset
        if token != pad_id and 0 <= token < vocab_size and 0 <= row < len(table):
            result[position] = table[row]
    return result


def _codebook_rows(ids, pad_id=-1, codebook_offsets=0, codebook_sizes=np.inf):
    """The row that each id names, or -1."""
    ids = ids.astype(object)
    is_real = (ids != pad_id) & (ids >= 0) & (ids < np.array(codebook_sizes, object))
    return np.where(is_real, ids + np.array(codebook_offsets or 0, object), -1)


def codebook_terms(table, ids, shard_offset=0, *, vocab_size=None, **codebooks):
    """The [..., C, H] terms that `codebook_sum` adds up, in f64."""
    rows = _codebook_rows(ids, **codebooks)
    terms = embedding(table, rows, shard_offset, vocab_size=vocab_size)
    return terms.astype(np.float64)


def codebook_sum(table, ids, shard_offset=0, **attributes):
    terms = codebook_terms(table, ids, shard_offset, **attributes)
    with np.errstate(invalid="ignore"):
        return round_to(terms.sum(axis=-2), table.dtype)


def row_gradients(
    grad,
    ids,
    *,
    vocab_size,
    pad_id=None,
    padding_idx=None,
    scale_grad_by_freq=False,
    **codebooks,
):
    """Maps each touched row to its gradient in f64. `ids` end in the codebooks."""
    frozen = None if padding_idx is None else padding_idx % vocab_size
    terms = {}
    for position, row in np.ndenumerate(_codebook_rows(ids, pad_id, **codebooks)):
        if 0 <= row < vocab_size and row != frozen:
            terms.setdefault(row, []).append(grad[position[:-1]])
    total = np.mean if scale_grad_by_freq else np.sum
    with np.errstate(invalid="ignore"):
        return {row: total(np.array(terms[row], np.float64), 0) for row in terms}


def codebook_sum_grad(
    grad, ids, shard_offset=0, *, rows, dtype=None, pad_id=-1, **attributes
):
    attributes = {"vocab_size": rows, "pad_id": pad_id} | attributes
    result = np.zeros((rows, grad.shape[-1]))
    for row, total in row_gradients(grad, ids, **attributes).items():
        if 0 <= row - shard_offset < rows:
            result[row - shard_offset] = total
    return round_to(result, dtype or grad.dtype)


def embedding_grad(grad, ids, shard_offset=0, *, pad_id=None, **attributes):
    ids = ids[..., None]
    return codebook_sum_grad(grad, ids, shard_offset, pad_id=pad_id, **attributes)


def embedding_sparse_grad(grad, ids, *, capacity=None, dtype=None, **attributes):
    """`capacity` is the static length of the results."""
    totals = row_gradients(grad, ids[..., None], **attributes)
    rows = np.full(len(totals) if capacity is None else capacity, -1, np.int64)
    values = np.zeros((len(rows), grad.shape[-1]))
    for index, row in enumerate(sorted(totals)[: len(rows)]):
        rows[index], values[index] = row, totals[row]
    return rows, round_to(values, dtype or grad.dtype)


def embedding_renorm(
    table, ids, shard_offset=0, *, max_norm, norm_type=2.0, pad_id=None, vocab_size=None
):
    vocab_size = len(table) if vocab_size is None else vocab_size
    result = table.copy()
    for token in set(ids.ravel().tolist()) - {pad_id}:
        local = token - shard_offset
        if 0 <= token < vocab_size and 0 <= local < len(table) and table.size:
            with np.errstate(all="ignore"):
                row = table[local].astype(np.float64)
                norm = np.linalg.norm(row, norm_type)
                if norm > max_norm:
                    result[local] = round_to(
                        row * max_norm / (norm + 1e-7), table.dtype
                    )
    return result


# Logits


def _select(keep, logits, fill):
    if np.isfinite(fill):
        largest = float(ml_dtypes.finfo(logits.dtype).max)
        fill = min(max(fill, -largest), largest)
    return np.where(keep, logits, round_to(fill, logits.dtype))


def vocab_mask(logits, shard_offset=0, *, vocab_size, fill=-np.inf):
    columns = shard_offset + np.arange(logits.shape[-1])
    return _select(columns < vocab_size, logits, fill)


def token_mask(logits, bits, shard_offset=0, *, vocab_size=np.inf, fill=-np.inf):
    keep = np.zeros(logits.shape, bool)
    for local in range(logits.shape[-1]):
        word, bit = divmod(shard_offset + local, 32)
        if word < bits.shape[-1] and shard_offset + local < vocab_size:
            keep[..., local] = (bits[..., word] >> bit) & 1
    return _select(keep, logits, fill)


def topk(x, shard_offset=0, *, k, vocab_size=None):
    """Where a shard runs out of candidates, the index is -1 and the value -inf."""
    if vocab_size is not None:
        x = x[..., : max(0, vocab_size - shard_offset)]
    best = best_first(x)[..., :k]
    values = np.full((*x.shape[:-1], k), -np.inf, x.dtype)
    indices = np.full(values.shape, -1, np.int32)
    values[..., : best.shape[-1]] = np.take_along_axis(x, best, axis=-1)
    indices[..., : best.shape[-1]] = best + shard_offset
    return values, indices


def _loss_terms(
    logits, targets, shard_offset, vocab_size=None, ignore_index=-100, label_smoothing=0
):
    """The real logits in f64, the distribution over them, and the tokens that count."""
    vocab_size = logits.shape[-1] if vocab_size is None else vocab_size
    logits = logits[..., : max(0, vocab_size - shard_offset)].astype(np.float64)
    targets = targets.astype(np.int64)[..., None]
    is_live = (targets != ignore_index) & (targets >= 0) & (targets < vocab_size)
    is_target = shard_offset + np.arange(logits.shape[-1]) == targets
    wanted = is_target * (1 - label_smoothing) + label_smoothing / max(vocab_size, 1)
    return logits, wanted * is_live, is_live


def cross_entropy(logits, targets, shard_offset=0, **attributes):
    logits, wanted, _ = _loss_terms(logits, targets, shard_offset, **attributes)
    with np.errstate(all="ignore"):
        peak = logits.max(axis=-1, keepdims=True, initial=-1e300)
        total = np.exp(logits - peak).sum(axis=-1, keepdims=True)
        surprise = np.where(total == 0, np.inf, peak - logits + np.log(total))
        loss = np.where(wanted > 0, wanted * surprise, 0).sum(axis=-1)
        logsumexp = (peak + np.log(total))[..., 0]
    return round_to(loss, np.float32), round_to(logsumexp, np.float32)


def cross_entropy_grad(
    grad_loss, logits, targets, logsumexp, shard_offset=0, **attributes
):
    real, wanted, is_live = _loss_terms(logits, targets, shard_offset, **attributes)
    result = np.zeros(logits.shape)
    with np.errstate(all="ignore"):
        shift = np.where(logsumexp == -np.inf, 0, logsumexp)[..., None]
        excess = np.exp(real - shift) - wanted
        gradient = grad_loss.astype(np.float64)[..., None] * excess
    result[..., : real.shape[-1]] = np.where(is_live, gradient, 0)
    return round_to(result, logits.dtype)


def _log_softmax(logits, shard_offset, vocab_size):
    """Of the real columns, with the log-sum-exp, and the size of the vocabulary."""
    size = logits.shape[-1] if vocab_size is None else vocab_size
    real = logits[..., : max(size - shard_offset, 0)].astype(np.float64)
    with np.errstate(all="ignore"):
        peak = real.max(axis=-1, keepdims=True, initial=-1e300)
        log_total = np.log(np.exp(real - peak).sum(axis=-1, keepdims=True))
        logs = np.where(log_total == -np.inf, -np.inf, real - peak - log_total)
    return logs, (peak + log_total)[..., 0], size


def _entropy(logs):
    with np.errstate(invalid="ignore"):
        return -np.where(logs == -np.inf, 0, np.exp(logs) * logs).sum(axis=-1)


def log_probs(logits, ids, shard_offset=0, *, vocab_size=None):
    logs, logsumexp, _ = _log_softmax(logits, shard_offset, vocab_size)
    picked = np.zeros(ids.shape)
    for (*row, entry), token in np.ndenumerate(ids.astype(object)):
        if token >= 0 and 0 <= token - shard_offset < logs.shape[-1]:
            picked[*row, entry] = logs[*row, token - shard_offset]
    return [round_to(x, np.float32) for x in (picked, logsumexp, _entropy(logs))]


def log_probs_grad(grad, grad_logsumexp, grad_entropy, logits, ids, *, vocab_size=None):
    """Of whole rows. It needs none of the forward op's results."""
    logs, _, size = _log_softmax(logits, 0, vocab_size)
    grad = np.where((ids >= 0) & (ids < size), grad.astype(np.float64), 0)
    result = np.zeros(logits.shape)
    with np.errstate(all="ignore"):
        surprise = np.where(logs == -np.inf, 0, logs) + _entropy(logs)[..., None]
        factor = (grad_logsumexp - grad.sum(axis=-1))[..., None]
        result[..., :size] = np.exp(logs) * (
            factor - grad_entropy[..., None] * surprise
        )
    for (*row, entry), token in np.ndenumerate(ids):
        if 0 <= token < size:
            result[*row, token] += grad[*row, entry]
    is_live = grad.any(axis=-1) | (grad_logsumexp != 0) | (grad_entropy != 0)
    return round_to(np.where(is_live[..., None], result, 0), logits.dtype)


# Sampling


def _per_row(value, logits):
    return np.broadcast_to(value, logits.shape[:-1])


def _owned_columns(ids, logits, shard_offset, vocab_size):
    size = logits.shape[-1] if vocab_size is None else vocab_size
    end = min(size, shard_offset + logits.shape[-1])
    return [int(token) - shard_offset for token in ids if shard_offset <= token < end]


def penalize(
    logits,
    prompt,
    output,
    shard_offset=0,
    *,
    repetition=1,
    frequency=0,
    presence=0,
    vocab_size=None,
):
    result = logits.astype(np.float32)
    parameters = [
        _per_row(np.float32(x), logits) for x in (repetition, frequency, presence)
    ]
    for row in np.ndindex(logits.shape[:-1]):
        factor, each, once = (parameter[row] for parameter in parameters)
        seen, made = (
            Counter(_owned_columns(ids[row], logits, shard_offset, vocab_size))
            for ids in (prompt, output)
        )
        with np.errstate(all="ignore"):
            for column in seen | made:
                logit = result[*row, column]
                logit = logit / factor if logit > 0 else logit * factor
                if made[column]:
                    logit -= each * np.float32(made[column]) + once
                result[*row, column] = logit
    return round_to(result, logits.dtype)


def logit_bias(logits, ids, values, shard_offset=0, *, vocab_size=None):
    result = logits.astype(np.float32)
    for row in np.ndindex(logits.shape[:-1]):
        counts = Counter(ids[row].tolist())
        for token, value in zip(ids[row].tolist(), values[row], strict=True):
            for column in _owned_columns([token], logits, shard_offset, vocab_size):
                if counts[token] == 1:
                    with np.errstate(all="ignore"):
                        result[*row, column] += np.float32(value)
    return round_to(result, logits.dtype)


def murmur3(*words):
    """MurmurHash3 x86_32 from state 0, of 32-bit words, which may be arrays."""

    def rotate(bits, count):
        return (bits << count) | (bits >> (32 - count))

    state = np.zeros(1, np.uint32)
    for word in words:
        word = np.atleast_1d(np.asarray(word).astype(np.uint32))
        state = state ^ (rotate(word * 0xCC9E2D51, 15) * 0x1B873593)
        state = rotate(state, 13) * 5 + 0xE6546B64
    state = state ^ (4 * len(words))
    state = (state ^ (state >> 16)) * 0x85EBCA6B
    state = (state ^ (state >> 13)) * 0xC2B2AE35
    return state ^ (state >> 16)


def noise(seed, position, columns):
    x = murmur3(seed, np.int64(seed) >> 32, position, columns)
    return -np.log(-np.log1p(-(x + 0.5) / 2**32))


def kept_columns(logits, temperature=1, top_k=0, top_p=1, min_p=0, top_p_of="kept"):
    """Of one row, best first."""
    order = best_first(logits)
    ranked = logits[order].astype(np.float64)
    ranked = ranked[ranked > -np.inf]
    if temperature == 0:
        return order[:1]
    masses = np.exp((ranked - ranked[0]) / np.float64(temperature))
    by_count = min(top_k, len(masses)) if top_k > 0 else len(masses)
    count = min(by_count, max(np.count_nonzero(masses >= min_p), 1))
    if top_p < 1:
        total = masses[
            : {"kept": count, "top_k": by_count, "all": None}[top_p_of]
        ].sum()
        ahead = np.cumsum(masses) - masses
        count = min(count, max(np.count_nonzero(ahead < np.float64(top_p) * total), 1))
    return order[:count]


def sample(
    logits,
    seeds,
    positions,
    *,
    vocab_size=None,
    max_top_k=None,
    top_p_of="kept",
    **given,
):
    """`given` has any of temperature, top_k, top_p and min_p."""
    real = logits[..., :vocab_size]
    tokens = np.full(logits.shape[:-1], -1, np.int32)
    for row in np.ndindex(tokens.shape):
        own = {name: _per_row(value, logits)[row] for name, value in given.items()}
        seed, position = _per_row(seeds, logits)[row], _per_row(positions, logits)[row]
        k, scores = own.get("top_k", 0), real[row].astype(np.float64)
        if (
            position < 0
            or not np.isfinite(scores.max())
            or not all(value >= 0 for name, value in own.items() if name != "top_k")
            or (max_top_k or np.inf) < k < len(scores)
        ):
            continue
        kept = kept_columns(real[row], **own, top_p_of=top_p_of)
        z = scores[kept] / (np.float64(own.get("temperature", 1)) or 1)
        tokens[row] = kept[np.argmax(z + noise(seed, position, kept))]
    return tokens


# Routing

SCORE_ERROR = 1e-5


def _softmax(logits):
    exponentials = np.exp(logits - logits.max())
    return exponentials / exponentials.sum()


_SCORINGS = {
    "sigmoid": lambda logits: 1 / (1 + np.exp(-logits)),
    "softmax": _softmax,
    "sqrt_softplus": lambda logits: np.sqrt(np.logaddexp(0, logits)),
}


@dataclass
class Router:
    """The attributes of `grouped_topk`, and what it does with one token."""

    top_k: int
    n_group: int = 1
    topk_group: int = 1
    scoring: str = "sigmoid"
    group_score: str = "top2_sum"
    renormalize: bool = True
    scale: float = 1.0
    score_type: type = np.float32

    def _round(self, values):
        return round_to(values, self.score_type).astype(np.float64)

    def _rate(self, logits, bias, error=0.0):
        """The scores, ranks and group scores, were every score off by `error`."""
        experts = len(logits)
        is_grouped = self.n_group > 0 < self.topk_group and experts % self.n_group == 0
        with np.errstate(all="ignore"):
            exact = _SCORINGS[self.scoring](logits.astype(np.float64))
            scores = self._round(exact * (1 + error))
            ranks = self._round(scores + (0 if bias is None else self._round(bias)))
            groups = ranks.reshape(self.n_group if is_grouped else 1, -1)
            best = best_first(groups)[:, : 1 if self.group_score == "max" else 2]
            group_scores = np.take_along_axis(groups, best, axis=-1).sum(axis=-1)
        return scores, ranks, self._round(group_scores)

    def _choose(self, ranks, group_scores):
        """The kept groups, and all their experts, best first."""
        kept = best_first(group_scores)[: max(self.topk_group, 1)]
        order = best_first(ranks)
        return kept, order[np.isin(order // (len(ranks) // len(group_scores)), kept)]

    def weigh(self, logits, ids):
        weights = self._rate(logits, None)[0][ids]
        with np.errstate(invalid="ignore"):
            if self.renormalize and self.top_k > 1:
                weights = weights / (weights.sum() + 1e-20)
            return weights * self.scale

    def route(self, logits, bias):
        ids = self._choose(*self._rate(logits, bias)[1:])[1][: self.top_k]
        return self.weigh(logits, ids), ids

    def is_decided(self, logits, bias):
        """Whether scores within SCORE_ERROR can give no other answer than `route`."""
        low, middle, high = (
            self._rate(logits, bias, error) for error in (-SCORE_ERROR, 0, SCORE_ERROR)
        )
        kept, order = self._choose(*middle[1:])
        ids = order[: self.top_k]
        if self.score_type != np.float32 and np.any(low[0][ids] < high[0][ids]):
            return False

        def could_swap(stage, inputs, winner, losers):
            worst, best = low[stage][winner], high[stage][losers]
            overtakes = (best > worst) | ((best == worst) & (losers < winner))
            return np.any(overtakes & np.any(inputs[losers] != inputs[winner], axis=1))

        biases = np.zeros(len(logits)) if bias is None else bias
        experts = np.stack([logits.astype(float), biases.astype(float)], axis=1)
        groups = experts.reshape(len(middle[2]), -1)
        dropped = np.setdiff1d(np.arange(len(groups)), kept)
        return not (
            any(could_swap(2, groups, group, dropped) for group in kept)
            or any(could_swap(1, experts, e, order[i + 1 :]) for i, e in enumerate(ids))
        )


def grouped_topk(logits, bias=None, *, weight_type=np.float32, **attributes):
    router = Router(**attributes)
    weights = np.zeros((*logits.shape[:-1], router.top_k))
    ids = np.zeros(weights.shape, np.int32)
    for token in np.ndindex(logits.shape[:-1]):
        weights[token], ids[token] = router.route(logits[token], bias)
    return round_to(weights, weight_type), ids


def route_weights(logits, ids, *, weight_type=np.float32, **attributes):
    router, weights = Router(ids.shape[-1], **attributes), np.zeros(ids.shape)
    for token in np.ndindex(ids.shape[:-1]):
        is_live = (ids[token] >= 0) & (ids[token] < logits.shape[-1])
        weights[token][is_live] = router.weigh(logits[token], ids[token][is_live])
    return round_to(weights, weight_type)


def router_jacobian(logits, ids, **attributes):
    """The derivative of each of one token's weights by each logit, in f64."""
    router, logits = Router(**attributes), logits.astype(np.float64)
    scores, sigmoid = _SCORINGS[router.scoring](logits), _SCORINGS["sigmoid"]
    if router.scoring == "softmax":
        slopes = np.diag(scores) - np.outer(scores, scores)
    elif router.scoring == "sigmoid":
        slopes = np.diag(scores * sigmoid(-logits))
    else:
        slopes = np.diag(sigmoid(logits) / (2 * scores))
    is_good = (ids >= 0) & (ids < len(logits))
    ids = np.where(is_good, ids, 0)
    slopes = np.where(is_good[:, None], slopes[ids], 0)
    if router.renormalize and router.top_k > 1:
        chosen = round_to(np.where(is_good, scores[ids], 0), router.score_type)
        chosen = chosen.astype(np.float64)
        total = chosen.sum() + 1e-20
        slopes = slopes / total - np.outer(chosen, slopes.sum(axis=0)) / total**2
    return slopes * router.scale


def grouped_topk_grad(grad_weights, logits, ids, **attributes):
    result = np.zeros(logits.shape)
    for token in np.ndindex(logits.shape[:-1]):
        with np.errstate(all="ignore"):
            jacobian = router_jacobian(logits[token], ids[token], **attributes)
            is_live = (ids[token] >= 0) & (ids[token] < logits.shape[-1])
            grad = grad_weights[token].astype(np.float64)
            result[token] = grad[is_live] @ jacobian[is_live]
    return round_to(result, logits.dtype)


# Dispatch


def dispatch_plan(
    ids, segment_offset=0, *, num_experts, align=1, segments=1, capacity=None
):
    run, choices = len(ids) // segments, ids.shape[1]
    size = run * choices + num_experts * (align - 1)
    size = size if capacity is None else num_experts * capacity
    sources, slots = np.full(segments * size, -1), np.full(ids.shape, -1)
    offsets, counts = [], []
    for segment in range(segments):
        offsets.append(0)
        for expert in range(num_experts):
            chosen = np.argwhere(ids[segment * run :][:run] == expert)[:capacity]
            tokens = chosen[:, 0] + segment * run
            rows = segment * size + offsets[-1] + np.arange(len(chosen))
            sources[rows] = tokens + segment_offset * run
            slots[tokens, chosen[:, 1]] = rows + segment_offset * size
            room = -(-len(chosen) // align) * align if capacity is None else capacity
            offsets.append(offsets[-1] + room)
            counts.append(len(chosen))
    return tuple(np.array(x, np.int32) for x in (sources, slots, offsets, counts))


def _named_rows(rows, slots, segment_offset, segments):
    """Yields (token, k, row) for each slot that lies within its segment."""
    run, size = len(slots) // segments, len(rows) // segments
    for token, k in np.ndindex(slots.shape):
        row = int(slots[token, k]) - segment_offset * size
        if 0 <= row - token // run * size < size:
            yield token, k, row


@np.errstate(all="ignore")
def combine(rows, slots, weights, segment_offset=0, *, segments=1):
    """In f32 and in order, as the op promises."""
    result = np.zeros((len(slots), rows.shape[1]), np.float32)
    for token, k, row in _named_rows(rows, slots, segment_offset, segments):
        result[token] += np.float32(weights[token, k]) * rows[row].astype(np.float32)
    return result.astype(rows.dtype)


@np.errstate(all="ignore")
def combine_grad(grad, rows, slots, weights, segment_offset=0, *, segments=1):
    of_rows, of_weights = np.zeros(rows.shape), np.zeros(weights.shape)
    for token, k, row in _named_rows(rows, slots, segment_offset, segments):
        wide = grad[token].astype(np.float64)
        of_rows[row] += float(weights[token, k]) * wide
        of_weights[token, k] = wide @ rows[row].astype(np.float64)
    return round_to(of_rows, rows.dtype), round_to(of_weights, weights.dtype)


# Packing


def _kept_positions(is_real, align, min_length):
    real, padding = np.flatnonzero(is_real), np.flatnonzero(~is_real)
    slots = min(len(is_real), max(min_length, -(-len(real) // align) * align))
    return sorted([*real, *padding[: slots - len(real)]])


def unpad_plan(
    mask, shard_offset=0, *, capacity=None, align=1, min_length=0, segments=1
):
    """`capacity` is the static size of the indices.

    Without one, each segment has as many entries as the fullest needs.
    """
    is_real = mask != 0
    batch, width = mask.shape
    rows = [
        [b * width + s for s in _kept_positions(row, align, min_length)]
        for b, row in enumerate(is_real, shard_offset)
    ]
    run = batch // segments
    runs = [rows[segment * run :][:run] for segment in range(segments)]
    if capacity is None:
        entries = max(sum(map(len, run_rows)) for run_rows in runs)
    else:
        entries = capacity // segments

    indices, cu_seqlens = [], []
    for run_rows in runs:
        kept = [position for row in run_rows for position in row]
        indices += (kept + [-1] * entries)[:entries]
        totals = np.cumsum([0, *map(len, run_rows)])
        cu_seqlens += list(np.minimum(totals, entries))
    results = indices, cu_seqlens, is_real.sum(axis=1), max(map(len, rows), default=0)
    return tuple(np.array(result, np.int32) for result in results)


def _slots(indices, batch, width, shard_offset, segments):
    """Yields (slot, b, s) for each index that lies within its segment."""
    entries, positions = len(indices) // segments, batch // segments * width
    for slot, index in enumerate(indices.tolist()):
        local = index - shard_offset * width
        if 0 <= local - slot // entries * positions < positions:
            yield slot, *divmod(local, width)


def unpad(x, indices, shard_offset=0, *, fill=0, segments=1):
    result = np.zeros(indices.shape + x.shape[2:], x.dtype)
    result[indices == -1] = fill
    for slot, b, s in _slots(indices, *x.shape[:2], shard_offset, segments):
        result[slot] = x[b, s]
    return result


def pad(packed, indices, shard_offset=0, *, batch, width, segments=1):
    result = np.zeros((batch, width, *packed.shape[1:]), packed.dtype)
    for slot, b, s in _slots(indices, batch, width, shard_offset, segments):
        if np.count_nonzero(indices == indices[slot]) == 1:
            result[b, s] = packed[slot]
    return result


def key_bias(
    mask, indices, shard_offset=0, *, dtype=np.float32, fill=-10000.0, segments=1
):
    # A spare slot is masked like a filler, while a bad index gives zero.
    is_masked = unpad(mask == 0, indices, shard_offset, fill=1, segments=segments)
    return _select(~is_masked, np.zeros(len(indices), dtype), fill)


def pair_bias(
    mask,
    indices,
    cu_seqlens,
    shard_offset=0,
    *,
    heads,
    capacity=None,
    dtype=np.float32,
    fill=-10000.0,
    segments=1,
):
    """`capacity` is the static size of the result, shared evenly by the segments."""
    is_real = key_bias(mask, indices, shard_offset, segments=segments) == 0
    runs = []
    for slots, totals in zip(
        np.split(is_real, segments), np.split(cu_seqlens, segments), strict=True
    ):
        bounds = pairwise(totals)
        sequences = [slots[a:b] for a, b in bounds if 0 <= a <= b <= len(slots)]
        blocks = [np.tile(np.outer(real, real).ravel(), heads) for real in sequences]
        runs.append(np.concatenate([np.zeros(0, bool), *blocks]))
    entries = max(map(len, runs)) if capacity is None else capacity // segments
    keep = np.concatenate([np.pad(run, (0, entries))[:entries] for run in runs])
    return _select(keep, np.zeros(len(keep), dtype), fill)
