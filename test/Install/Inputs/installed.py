"""Installs the build, moves the installation, and builds projects against it."""

import shutil
import sys
from pathlib import Path

import harness

CMAKE, BUILD_DIR, C_COMPILER, CXX_COMPILER = sys.argv[1:5]
SOURCE_DIR = Path(__file__).parents[3]


def install(folder, *components):
    """Returns the root of an installation that is no longer where it was made."""
    first = harness.scratch_dir() / "first"
    for flags in [], *(["--component", name] for name in components):
        harness.call(CMAKE, "--install", BUILD_DIR, "--prefix", first, *flags)
    return first.rename(harness.scratch_dir() / folder)


def configure(project, *flags):
    """Configures a copy of a project, outside the checkout, and returns its build."""
    copy = shutil.copytree(SOURCE_DIR / project, harness.scratch_dir() / "project")
    compilers = (
        f"-DCMAKE_C_COMPILER={C_COMPILER}",
        f"-DCMAKE_CXX_COMPILER={CXX_COMPILER}",
    )
    harness.call(CMAKE, "-S", copy, "-B", copy / "build", *compilers, *flags)
    return copy / "build"


def build(project, *flags):
    folder = configure(project, *flags)
    harness.call(CMAKE, "--build", folder)
    return folder


def list_libraries(binary):
    """What the loader would load. None of it may come from the build."""
    libraries = harness.call("ldd", binary).stdout
    assert "not found" not in libraries and BUILD_DIR not in libraries, libraries
    return libraries
