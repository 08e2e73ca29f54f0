"""Prints where the bundle keeps the program that negated.mlir can replace."""

from embedding_ops import Lookup
from tokir import _carried

print(_carried.find(Lookup(9, 768).source.encode(), "cuda", "sm_90"))
