# TARGETS: sm_80 sm_90 sm_100
# RUN: %python %s %target
"""What the tuned GPU kernels promise, by the simulator's counts."""

import re

import numpy as np

import harness
import reference
from harness import bf16, f32, i32
from suite import check, main, test

ROUTER = """
func.func @main(%logits: tensor<?x256xbf16>, %bias: tensor<256xf32>)
    -> (tensor<?x8xf32>, tensor<?x8xi32>) {
  %weights, %ids = tok.grouped_topk %logits, %bias
      {top_k = 8, n_group = 8, topk_group = 4, scale = 2.5}
      : (tensor<?x256xbf16>, tensor<256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %weights, %ids : tensor<?x8xf32>, tensor<?x8xi32>
}"""

CODEBOOK_SUM = """
func.func @main(%table: tensor<64x1024xbf16>, %ids: tensor<?x4xi32>)
    -> tensor<?x1024xbf16> {
  %sum = tok.codebook_sum %table, %ids
      : (tensor<64x1024xbf16>, tensor<?x4xi32>) -> tensor<?x1024xbf16>
  %twice = arith.addf %sum, %sum : tensor<?x1024xbf16>
  return %twice : tensor<?x1024xbf16>
}"""

rng = np.random.default_rng(0)


def compiled(target, source, emit):
    chip = f"--chip={target.chip}"
    return harness.build(source, chip, target="cuda", emit=emit).read_bytes()


@test
def router_is_one_launch_of_warp_primitives(target):
    logits = (rng.permuted(np.tile(np.arange(256), (9, 1)), axis=1) / 64).astype(bf16)
    bias = np.zeros(256, f32)
    attributes = {"top_k": 8, "n_group": 8, "topk_group": 4, "scale": 2.5}
    answers = reference.grouped_topk(logits, bias, **attributes)
    result = check(target, ROUTER, [logits, bias], answers, 1e-5)
    assert len(result.kernels) == 1, result.kernels
    assert result.stats["host_syncs"] == 0, result.stats
    assert re.search(rb"(redux|shfl)\.sync", compiled(target, ROUTER, "ptx"))


@test
def sum_fuses_and_moves_each_row_once(target):
    table = rng.integers(8, size=(64, 1024)).astype(bf16)
    ids = rng.integers(64, size=(10, 4), dtype=i32)
    answer = 2 * reference.codebook_sum(table, ids)
    result = check(target, CODEBOOK_SUM, [table, ids], [answer.astype(bf16)])
    # The margins are for the ids, and for clearing the record of bad data.
    assert result.total("read_bytes") <= 1.1 * 4 * answer.nbytes, result.kernels
    assert result.total("written_bytes") <= answer.nbytes + 64, result.kernels


@test
def rows_move_16_bytes_a_thread(target):
    ptx = compiled(target, CODEBOOK_SUM, "ptx").decode()
    for access in "ld", "st":
        harness.assert_matches(ptx, rf"{access}\.global(\.nc)?\.(v4\.b32|v2\.b64)")
    assert not re.search(r"(ld|st)\.global(\.nc)?\.b16", ptx)


@test
def ids_are_loaded_whole_through_the_read_only_cache(target):
    ptx = compiled(target, CODEBOOK_SUM.replace("i32", "i64"), "ptx").decode()
    loads = re.findall(r"ld\.global\S*", ptx)
    assert all(re.search(r"\.nc\.(v4\.b32|(v2\.)?b64)", load) for load in loads), loads
    assert any("b64" in load for load in loads), loads


@test
def mask_writes_only_the_tail_of_donated_logits(target):
    source = """
    func.func @main(%logits: tensor<4x4096xf32> {tok.donate}) -> tensor<4x4096xf32> {
      %masked = tok.vocab_mask %logits {vocab_size = 4083}
          : (tensor<4x4096xf32>) -> tensor<4x4096xf32>
      return %masked : tensor<4x4096xf32>
    }"""
    logits = rng.standard_normal((4, 4096), f32)
    answer = reference.vocab_mask(logits, vocab_size=4083)
    result = check(target, source, [logits], [answer])
    # Each row's 13 columns lie in two sectors of 32 bytes, and two warps may share one.
    assert result.total("read_bytes") == 0, result.kernels
    assert result.total("written_bytes") <= 4 * 3 * 32, result.kernels


@test
def cubin_is_for_the_chip(target):
    cubin = compiled(target, ROUTER, "cubin")
    # An ELF file for machine 190, CUDA, which records the flags of ptxas.
    assert cubin[:4] == b"\x7fELF" and cubin[18] == 190
    assert f"-arch {target.chip} ".encode() in cubin


main()
