"""Finds the user's line, for which the package's code is running."""

import inspect
import os
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any

_PACKAGE = os.path.dirname(__file__) + os.sep


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def warn(message: str, category: type[Warning]) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and _is_ours(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def run_traced(function: Callable[[], Any]) -> Any:
    """Marks on the stack where the traced code begins."""
    return function()


def find_traced_line() -> tuple[str, int] | None:
    """The file and the line that are running, if the traced function is the user's.

    The program of one of our own, such as an op, serves all of its callers.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not run_traced.__code__:
        if not _is_ours(frame):
            return frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return None
