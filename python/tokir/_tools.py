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


def find_cuda_root() -> Path | None:
    """Returns $TOKIR_CUDA_ROOT, or else the folder of the extra `tokir[cuda]`."""
    if named := os.environ.get("TOKIR_CUDA_ROOT"):
        return Path(named)
    roots = (Path(folder, "nvidia", "cu13") for folder in sys.path if folder)
    return next((root for root in roots if (root / "nvvm/libdevice").is_dir()), None)


def _execute(name: str) -> NoReturn:
    if root := find_cuda_root():
        os.environ["TOKIR_CUDA_ROOT"] = str(root)
    tool = get_tool(name)
    os.execv(tool, [str(tool), *sys.argv[1:]])


def tokir_compile() -> NoReturn:
    _execute("tokir-compile")


def tokir_lsp_server() -> NoReturn:
    _execute("tokir-lsp-server")


def tokir_opt() -> NoReturn:
    _execute("tokir-opt")


def tokir_run() -> NoReturn:
    _execute("tokir-run")
