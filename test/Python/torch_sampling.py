# REQUIRES: torch
# RUN: env TORCHINDUCTOR_CACHE_DIR=%t.cache %torch_python %s 1 %t
# RUN: env TORCHINDUCTOR_CACHE_DIR=%t.cache %torch_python %s 3 %t
"""Penalties, biases and sampling in tokir.torch, alone and in gloo processes."""

import sys

import torch
from torch.testing import assert_close

import reference
import tokir.torch as tt
from ranks import Place, count_collectives, run_on_ranks
from runner import raises
from tokir import ops

here = Place()
VOCAB = 1001


def draw_logits(rows=6):
    """With many ties."""
    return (torch.randn(rows, VOCAB) * 4).round() / 2


def test_tokens_are_those_of_one_device():
    logits = draw_logits().view(2, 3, VOCAB)
    seeds, positions = torch.randint(2**62, (2, 3)), torch.arange(6).view(2, 3) - 1
    counts = torch.tensor([[0, 1, 5], [40, 64, 2000]])
    for options in [
        {},
        {"temperature": torch.rand(2, 3), "top_p": 0.9, "min_p": 0.01},
        {"top_k": 50, "top_p": torch.rand(2, 3).double(), "top_p_of": "top_k"},
        {"top_k": counts, "top_p": 0.8, "max_top_k": 64},
        {"top_k": counts, "top_p": 0.8},
        {"top_k": counts, "max_top_k": 2**31 - 1},
    ]:
        arrays = {k: v.numpy() if torch.is_tensor(v) else v for k, v in options.items()}
        expected = reference.sample(
            logits.numpy(), seeds.numpy(), positions.numpy(), **arrays
        )
        for part, split in here.list_forms(logits, -1):
            tokens = tt.sample(part, seeds, positions, **options, **split)
            assert_close(tokens, torch.from_numpy(expected).long())


def test_an_unsigned_seed():
    logits = draw_logits()
    assert_close(tt.sample(logits, 2**64 - 5, 0), tt.sample(logits, -5, 0))


def test_another_number_compiles_nothing():
    logits, counts = draw_logits(), set()
    for step, top_p in enumerate([0.5, 0.7, 1]):
        tt.sample(logits[step:], step, step, temperature=top_p, top_k=step, top_p=top_p)
        counts.add(len(ops.sample.programs))
    assert len(counts) == 1


def test_collectives():
    if not here.mesh:
        return
    logits, ids = here.distribute(draw_logits(), 1), torch.randperm(12).view(6, 2)
    for expected, call in [
        (0, lambda: tt.penalize(logits, ids, ids, repetition=2)),
        (0, lambda: tt.logit_bias(logits, ids, ids.float())),
        (1, lambda: tt.sample(logits, 1, 2, temperature=0.7, top_k=50)),
        (2, lambda: tt.sample(logits, 1, 2, top_k=50, top_p=0.9, min_p=0.01)),
    ]:
        assert count_collectives(call) == expected


def test_edits():
    logits = draw_logits()
    prompt, output = torch.randint(-1, VOCAB, (6, 300)), torch.randint(-1, 30, (6, 40))
    penalties = {"repetition": 1 + torch.rand(6), "frequency": 0.25, "presence": -1}
    ids, values = torch.randperm(VOCAB)[:42].view(6, 7), torch.randn(6, 7)
    for name, arrays, options in [
        ("penalize", (prompt, output.int()), penalties),
        ("logit_bias", (ids, values), {}),
    ]:
        expected = getattr(reference, name)(
            *(x.numpy() for x in (logits, *arrays)), **options
        )
        forms = zip(
            here.list_forms(logits, 1),
            here.list_forms(torch.from_numpy(expected), 1),
            strict=True,
        )
        for (part, split), (wanted, _) in forms:
            edit, before = getattr(tt, name), part.clone()
            here.assert_close(edit(part, *arrays, **options, **split), wanted)
            here.assert_close(part, before)
            assert edit(part, *arrays, **options, **split, inplace=True) is part
            here.assert_close(part, wanted)


def test_an_edit_of_strided_logits():
    logits = torch.ones(2, 5, 8)
    tt.logit_bias(
        logits[:, -1], torch.tensor([[1], [2]]), torch.ones(2, 1), inplace=True
    )
    assert (logits == 2).nonzero().tolist() == [[0, 4, 1], [1, 4, 2]]


def test_compile():
    logits, ids = draw_logits(), torch.randint(VOCAB, (6, 9))

    def step(part, split):
        part = tt.penalize(part, ids, ids, repetition=1.5, **split)
        part = tt.logit_bias(part, ids[:, :1], torch.ones(6, 1), **split)
        return tt.sample(part, ids[:, 0], 3, top_k=20, top_p=0.9, **split)

    for form in here.list_forms(logits, 1):
        compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
        assert_close(compiled(*form), step(logits, {}))


def test_opcheck():
    logits, ids, rows = draw_logits(2), torch.tensor([[1], [2]]), torch.ones(2)
    whole = VOCAB, 0, None
    for name, arguments in {
        "penalize_": (logits, ids, ids, rows + 1, None, rows, *whole),
        "logit_bias_": (logits, ids, ids.float(), *whole),
        "sample": (
            *(logits, ids[:, 0], ids[:, 0], None, rows, rows / 2, None),
            *(None, "kept", True, *whole),
        ),
    }.items():
        torch.library.opcheck(getattr(torch.ops.tokir, name), arguments)


def test_every_rank_reports_bad_input():
    logits, ids = draw_logits(2), torch.tensor([[1, 2], [3, 3]])
    logits[1, 900] = torch.nan
    for part, split in here.list_forms(logits, 1):
        assert tt.sample(part, 0, torch.tensor([0, -1]), **split)[1] == -1
        for kind, message, name, arguments, options in [
            (IndexError, "position 7, the best logit is nan", "sample", (0, 7), {}),
            (IndexError, "top_p is -0.5", "sample", (0, 0), {"top_p": -0.5}),
            (IndexError, "id 3 is repeated", "logit_bias", (ids, ids.float()), {}),
            (IndexError, "id 2000 is outside", "penalize", (ids, ids * 1000), {}),
            (TypeError, "top_k: expected an int", "sample", (0, 0), {"top_k": 0.5}),
            (TypeError, "seeds: expected an int", "sample", (None, 0), {}),
            (ValueError, r"positions: .* shape \[2\]", "sample", (0, ids), {}),
            (ValueError, "top_p_of: expected", "sample", (0, 0), {"top_p_of": "k"}),
            (ValueError, "prompt: expected the shape", "penalize", (ids[0], ids), {}),
        ]:
            with raises(kind, message):
                getattr(tt, name)(part, *arguments, **options, **split)
    with raises(ValueError, "at most 500, got 1001; a shard needs its `group`"):
        tt.penalize(logits[:, :500], ids, ids, repetition=2, vocab_size=VOCAB)
    with raises(ValueError, "has no gradient"):
        tt.penalize(logits.requires_grad_(), ids, ids)
    if here.mesh:
        with raises(ValueError, "logits: expected shards of one width"):
            tt.sample(torch.zeros(2, 5 + here.rank), 0, 0, group=here.group)


run_on_ranks(globals(), here, int(sys.argv[1]), sys.argv[2])
