"""Where the package keeps its tools, and the commands that run them."""

import os
import sys
from pathlib import Path
from typing import NoReturn

_PACKAGE = Path(__file__).parent


def get_tool(name: str) -> Path:
    """Returns the executable of `tokir-compile`, `tokir-opt` or another tool."""
    tool = _PACKAGE / "bin" / name
    if not tool.exists():
        raise FileNotFoundError(f"this copy of tokir lacks {tool}: reinstall it")
    return tool.resolve()


def get_cmake_dir() -> Path:
    """Returns the value of `Tokir_DIR` for CMake's `find_package(Tokir)`."""
    return get_tool("tokir-compile").parents[1] / "lib" / "cmake" / "Tokir"


def find_cuda_wheels() -> Path | None:
    """Returns the CUDA root that the extra `tokir[cuda]` installs, if it is there."""
    roots = (Path(folder, "nvidia", "cu13") for folder in sys.path if folder)
    return next((root for root in roots if (root / "nvvm/libdevice").is_dir()), None)


def _execute(name: str, takes_cuda_root: bool = False) -> NoReturn:
    arguments = sys.argv[1:]
    has_root = any(word.lstrip("-").startswith("cuda-root") for word in arguments)
    if takes_cuda_root and not has_root and (root := find_cuda_wheels()):
        arguments.insert(0, f"--cuda-root={root}")
    tool = get_tool(name)
    os.execv(tool, [str(tool), *arguments])


def tokir_compile() -> NoReturn:
    _execute("tokir-compile", takes_cuda_root=True)


def tokir_lsp_server() -> NoReturn:
    _execute("tokir-lsp-server")


def tokir_opt() -> NoReturn:
    _execute("tokir-opt")


def tokir_run() -> NoReturn:
    _execute("tokir-run", takes_cuda_root=True)
