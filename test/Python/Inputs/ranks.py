"""Runs a file's tests in gloo processes."""

import os
import re
import warnings
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch
import torch._dynamo  # Imported before the fork, so that it happens only once.
import torch.distributed as dist

import harness


def run_ranks(count, store, work):
    def join(rank):
        uri = Path(store).absolute().as_uri()
        dist.init_process_group("gloo", uri, timedelta(minutes=5), count, rank)
        work(rank)
        dist.barrier()
        dist.destroy_process_group()

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    Path(store).unlink(missing_ok=True)
    torch.multiprocessing.start_processes(join, nprocs=count, start_method="fork")


@contextmanager
def warns(*patterns):
    """These of tokir's warnings, and no others. Each of them names a remedy."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    ours = [text for text in messages if re.search("mesh=|VocabParallel|tokir", text)]
    assert len(ours) == len(patterns), ours
    for message, pattern in zip(ours, patterns, strict=True):
        harness.assert_matches(message, pattern)
