"""The device "cuda" with no GPU: a libcuda.so.1 that passes calls to the simulator.

The runtime takes it for a real driver, so it pools memory as it does on a GPU. The
driver logs the calls that cost time, and can be told to fail.
"""

import ctypes
from contextlib import contextmanager
from ctypes import byref, c_char, c_int, c_void_p
from pathlib import Path

import tokir
from handmade import compile_c

SIMULATOR = Path(tokir.__file__).with_name("libTokirSimulator.so")

_WATCHED = """cuInit cuMemAlloc_v2
    cuMemFree_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2
    cuMemcpyDtoDAsync_v2 cuStreamSynchronize cuLaunchKernel cuLaunchKernelEx
    cuModuleLoadData cuModuleLoadDataEx cuDevicePrimaryCtxRetain
    cuDevicePrimaryCtxRelease_v2"""

# All parameters are integers or pointers, and there are at most 11.
_parameters = ", ".join(f"long p{i}" for i in range(11))
_SOURCE = f"""
    #include <dlfcn.h>
    #include <string.h>
    __thread char callLog[4096];
    char *getLog(void) {{ return callLog; }}
    char failing[64];
    int failure;
    #define WATCH(name) int name({_parameters}) {{                              \\
      if (strlen(callLog) < 4000) strcat(callLog, #name " ");                  \\
      if (!strcmp(failing, #name)) return failure;                             \\
      int (*real)({_parameters}) = dlsym(dlopen("{SIMULATOR}", RTLD_NOW), #name); \\
      return real({_parameters.replace("long ", "")}); }}
    {" ".join(f"WATCH({name})" for name in _WATCHED.split())}
"""

# The runtime finds the library that is already loaded under this name.
driver = ctypes.CDLL(
    compile_c(
        _SOURCE,
        f"-Wl,-soname,libcuda.so.1,-rpath,{SIMULATOR.parent},--no-as-needed",
        SIMULATOR,
    )
)
driver.getLog.restype = ctypes.POINTER(c_char)


def take_calls():
    """What this thread has asked of the driver since it last looked."""
    calls = ctypes.string_at(driver.getLog()).decode().split()
    driver.getLog()[0] = 0
    return [call.removesuffix("_v2") for call in calls]


@contextmanager
def failing(function, result):
    name = (c_char * 64).in_dll(driver, "failing")
    name.value, c_int.in_dll(driver, "failure").value = function.encode(), result
    try:
        yield
    finally:
        name.value = b""


def call(name, *arguments):
    result = getattr(driver, name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


@contextmanager
def context():
    """The application's own use of the primary context."""
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", create("cuDevicePrimaryCtxRetain", 0))
    yield
    call("cuCtxPopCurrent_v2", None)


def create_stream():
    with context():
        return create("cuStreamCreate", 0).value


def write(tensor, values):
    with context():
        address, data = c_void_p(tensor.data_ptr()), c_void_p(values.ctypes.data)
        call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(values.nbytes))


class Graph:
    """Captures a `with` block, in the strictest mode unless told otherwise."""

    def __init__(self, stream, mode=0):
        self.stream, self.mode = c_void_p(stream), mode

    def __enter__(self):
        with context():
            call("cuStreamBeginCapture_v2", self.stream, self.mode)
        return self

    def __exit__(self, *_):
        graph = c_void_p()
        with context():
            call("cuStreamEndCapture", self.stream, byref(graph))
            self.instance = create("cuGraphInstantiateWithFlags", graph, c_void_p())
            call("cuGraphDestroy", graph)

    def replay(self):
        with context():
            call("cuGraphLaunch", self.instance, self.stream)

    def destroy(self):
        call("cuGraphExecDestroy", self.instance)
