"""The lit configuration. Run lit on the build's copy of this folder.

--param bin_dir=DIR   tests the tools in DIR, and the libraries in DIR/../lib
--param python=FILE   runs the Python tests with another interpreter
--param sim_order=ORDER   has the simulator run all kernels reversed or shuffled
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

if not hasattr(config, "build_dir"):
    lit_config.fatal("run lit on the build folder, as in `lit build/test/Dialect`")

source_dir = Path(config.source_dir)
build_bin_dir = Path(config.build_dir, "bin")
bin_dir = Path(lit_config.params.get("bin_dir", build_bin_dir)).absolute()
python = lit_config.params.get("python", config.python)

utils_dir = str(source_dir / "test" / "utils")
sys.path.insert(0, utils_dir)
from lit_format import ShTestPerTarget  # noqa: E402

config.name = "tokir"
config.test_format = ShTestPerTarget()
config.suffixes = [".mlir", ".test", ".py"]
config.excludes = ["Inputs", "utils", "lit.cfg.py", "lit.site.cfg.py"]
config.test_source_root = str(source_dir / "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

search_path = [bin_dir, build_bin_dir, config.llvm_tools_dir, os.environ["PATH"]]
config.environment.update(
    PATH=os.pathsep.join(map(str, search_path)),
    PYTHONPATH=utils_dir,
    PYTHONPYCACHEPREFIX=os.path.join(config.build_dir, "pycache"),
    TOKIR_CACHE_DIR=os.path.join(config.test_exec_root, "cache"),
    OPENBLAS_NUM_THREADS="1",
)
if "sim_order" in lit_config.params:
    config.environment["TOKIR_SIM_ORDER"] = lit_config.params["sim_order"]
config.substitutions += [
    ("%python", python),
    ("%cc", config.c_compiler),
    ("%llvm_lib_dir", config.llvm_lib_dir),
    ("%mlir_dir", config.mlir_dir),
    ("%tokir_source_dir", str(source_dir)),
    ("%tokir_lib_dir", str(bin_dir.parent / "lib")),
]

imports = [python, "-c", "import ml_dtypes, numpy, safetensors"]
if subprocess.run(imports, capture_output=True, check=False).returncode:
    lit_config.warning(
        f"{python} lacks packages from requirements.txt, so the Python tests will fail"
    )

if config.cuda_root:
    config.available_features.add("cuda")
    config.substitutions.append(("%cuda_root", config.cuda_root))
    nvcc = Path(config.cuda_root, "bin", "nvcc")
    if nvcc.exists():
        config.available_features.add("nvcc")
        # It crashes with a sanitizer's runtime preloaded.
        config.substitutions.append(("%nvcc", f"env -u LD_PRELOAD {nvcc}"))

if config.has_nccl:
    config.available_features.add("nccl")
    stand_in = os.path.join(config.test_exec_root, "nccl")
    config.substitutions.append(("%stand_in_nccl", f"LD_LIBRARY_PATH={stand_in}"))

config.available_features.add(platform.machine())

if config.has_python_package:
    config.available_features.add("python-package")
    config.environment["PYTHONPATH"] += os.pathsep + str(bin_dir.parent / "python")
    # ./dev keeps PyTorch in an environment of its own.
    own_python = source_dir / ".venv-torch" / "bin" / "python"
    torch = str(own_python) if own_python.exists() else python
    config.substitutions.append(("%torch_python", torch))
    for package in ("iree", "jax", "torch", "torch_mlir", "transformers"):
        finds = f"import importlib.util as u; exit(not u.find_spec('{package}'))"
        if not subprocess.run([torch, "-c", finds], check=False).returncode:
            config.available_features.add(package)

if os.path.exists(config.mpiexec):
    config.available_features.add("mpi")
    config.substitutions.append(("%mpirun", config.mpiexec))
    config.environment["PATH"] += os.pathsep + os.path.dirname(config.mpiexec)
    # Lets Open MPI run as root, and with more ranks than cores. Other launchers
    # ignore these variables, whereas they would refuse the matching flags.
    config.environment.update(
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
        OMPI_MCA_mpi_yield_when_idle="1",
        # Probing for network fabrics would take longer than most tests.
        OMPI_MCA_pml="ob1",
        OMPI_MCA_btl="self,vader",
    )

if config.sanitizer_runtime:
    config.available_features.add("sanitizers")
    seconds = lit_config.params.get("fuzz_seconds")
    length = f"-max_total_time={seconds}" if seconds else "-seed=1 -runs=10000"
    config.substitutions.append(("%fuzzer_flags", f"{length} -timeout=60"))
    # Other programs load our libraries too, but their leaks are not ours. So each of
    # our own finds a file of options under its name.
    own_options = Path(config.build_dir, "asan-options")
    own_options.mkdir(exist_ok=True)
    for program in build_bin_dir.iterdir():
        (own_options / program.name).write_text("detect_leaks=1")
    config.environment.update(
        LD_PRELOAD=config.sanitizer_runtime,
        # An abort cannot pass for a refusal. MLIR's library is not instrumented, and
        # would use memory that its own headers have poisoned.
        ASAN_OPTIONS="abort_on_error=1:allow_user_poisoning=0"
        ":allocator_may_return_null=1:detect_leaks=0"
        f":include_if_exists='{own_options}/%b'",
        # Open MPI leaks in modules that it has unloaded, which no suppression can name.
        OMPI_MCA_mca_base_env_list="LSAN_OPTIONS=detect_leaks=0",
        UBSAN_OPTIONS="abort_on_error=1:print_stacktrace=1",
        ASAN_SYMBOLIZER_PATH=os.path.join(config.llvm_tools_dir, "llvm-symbolizer"),
    )
