"""Just enough of CUDA's driver interface to run kernels on arrays.

A test's first argument is the library to load.
"""

import ctypes
import re
import sys
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from typing import NamedTuple

import numpy as np

library = ctypes.CDLL(sys.argv[1])


class DriverError(Exception):
    pass


def call(name, *arguments):
    result = getattr(library, name)(*arguments)
    if result:
        text = c_char_p()
        library.cuGetErrorName(result, byref(text))
        library.tokirSimGetLastFault.restype = c_char_p
        fault = library.tokirSimGetLastFault().decode(errors="replace")
        raise DriverError(f"{text.value.decode()}: {fault}")


@contextmanager
def fails(pattern):
    """Expects a driver call in the block to fail with a matching message."""
    try:
        yield
    except DriverError as error:
        assert re.search(pattern, str(error)), f"{error}\ndoes not match {pattern}"
    else:
        raise AssertionError(f"no fault, where {pattern} was expected")


def enter_context():
    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxPushCurrent_v2", context)


def allocate(size):
    address = c_uint64()
    call("cuMemAlloc_v2", byref(address), c_size_t(size))
    return address


def offset(address, count):
    return c_uint64(address.value + count)


def pointer(array):
    return c_void_p(array.ctypes.data)


def upload(array):
    address = allocate(array.nbytes)
    call("cuMemcpyHtoD_v2", address, pointer(array), c_size_t(array.nbytes))
    return address


def download(address, shape, dtype):
    array = np.empty(shape, dtype)
    call("cuMemcpyDtoH_v2", pointer(array), address, c_size_t(array.nbytes))
    return array


class Module:
    def __init__(self, ptx):
        self.handle = c_void_p()
        call("cuModuleLoadData", byref(self.handle), ptx.encode())

    def get(self, name):
        function = c_void_p()
        call("cuModuleGetFunction", byref(function), self.handle, name.encode())
        return function

    def launch(self, name, *arguments, grid=1, block=32, shared=0):
        """Arrays go to the device and back. The rest are ctypes values."""
        values = [upload(a) if isinstance(a, np.ndarray) else a for a in arguments]
        table = (c_void_p * len(values))(*map(ctypes.addressof, values))
        dims = [n for d in (grid, block) for n in [*np.ravel(d).tolist(), 1, 1][:3]]
        call("cuLaunchKernel", self.get(name), *dims, shared, None, table, None)
        for array, address in zip(arguments, values, strict=True):
            if isinstance(array, np.ndarray):
                array[...] = download(address, array.shape, array.dtype)
                call("cuMemFree_v2", address)


def kernel(body, declarations="", attributes=""):
    """A module whose kernel `k` takes one pointer, and whose `body` starts on line 10.

    Before it run four instructions, which set %base to the pointer, %t to the thread's
    index and %own to the address of the thread's 32-bit element.
    """
    return Module(f""".version 8.8
        .target sm_100
        .address_size 64
        {declarations} .entry k(.param .u64 data) {attributes} {{
        .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %t, %r<16>;
        .reg .b64 %base, %own, %d<8>;
        ld.param.u64 %base, [data]; mov.u32 %t, %tid.x;
        mul.wide.u32 %own, %t, 4;
        add.u64 %own, %own, %base;
        {body.strip()}
        ret;
        }}
        """)


class Counts(NamedTuple):
    name: str
    read: int
    written: int
    instructions: int
    blocks: int
    longest_warp: int
    distinct_read: int
    barriers: int


class _RawCounts(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("numbers", c_int64 * 7)]


def take_counts():
    counts = []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(_RawCounts), c_void_p)
    def visit(raw, _):
        counts.append(Counts(raw[0].name.decode(), *raw[0].numbers))

    library.tokirSimTakeKernelCounts(visit, None)
    return counts


def run_tests(names):
    enter_context()
    for name, test in list(names.items()):
        if name.startswith("test_"):
            print(name, flush=True)
            test()
