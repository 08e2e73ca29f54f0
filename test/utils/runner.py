"""For tests that are plain Python functions."""

from contextlib import contextmanager

import harness


@contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        harness.assert_matches(str(error), pattern)
    else:
        raise AssertionError(f"no error, where {pattern} was expected")


def run_tests(names):
    for name, test in list(names.items()):
        if name.startswith("test_"):
            print(name, flush=True)
            test()
