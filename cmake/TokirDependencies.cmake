# MLIR and DLPack are required. CUDA, NCCL and MPI each switch on a part of the
# build.

find_package(MLIR 22.1 QUIET CONFIG PATHS /usr/lib/llvm-22)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "tokir needs MLIR 22, which was not found. On Debian, or on "
    "Ubuntu with apt.llvm.org:\n"
    "  apt install libmlir-22-dev mlir-22-tools llvm-22-dev libdlpack-dev\n"
    "Elsewhere, set MLIR_DIR, in CMake or in the environment, to the folder with "
    "MLIRConfig.cmake.")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "tokir needs libMLIR.so and libLLVM.so, which the MLIR in "
    "${MLIR_DIR} lacks. Build it with -DLLVM_LINK_LLVM_DYLIB=ON.")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

find_package(Threads REQUIRED)

find_path(TOKIR_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT TOKIR_DLPACK_INCLUDE_DIR)
  message(FATAL_ERROR "tokir needs dlpack/dlpack.h. On Debian, install "
    "libdlpack-dev; elsewhere, set TOKIR_DLPACK_INCLUDE_DIR.")
endif()

# Not FindCUDAToolkit: NVIDIA's wheels hold all that we need, but no toolkit
# that it would accept.
option(TOKIR_ENABLE_CUDA "Use CUDA's headers and tools where found" ON)
if(TOKIR_ENABLE_CUDA)
  find_program(TOKIR_PTXAS ptxas NO_CACHE)
  cmake_path(GET TOKIR_PTXAS PARENT_PATH ptxas_dir)
  find_path(TOKIR_CUDA_ROOT include/cuda.h
    HINTS ENV CUDA_HOME ENV CUDA_PATH ${ptxas_dir}/..
    PATHS /usr/local/cuda
    NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH
    DOC "The folder with CUDA's bin/ptxas, include/cuda.h and nvvm/libdevice")
  # Failing that, the wheel with the headers, which pip installs for its builds.
  find_path(TOKIR_CUDA_ROOT include/cuda.h PATH_SUFFIXES nvidia/cu13
    NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
endif()
if(TOKIR_ENABLE_CUDA AND TOKIR_CUDA_ROOT)
  set(TOKIR_HAS_CUDA ON)
  message(STATUS "Using CUDA from ${TOKIR_CUDA_ROOT}")
else()
  set(TOKIR_HAS_CUDA OFF)
  message(STATUS "No CUDA: building without the CUDA device and the simulator")
endif()

# Only the header: the library is loaded when it is needed.
option(TOKIR_ENABLE_NCCL "Build the NCCL communicator where nccl.h is found" ON)
if(TOKIR_ENABLE_NCCL AND TOKIR_HAS_CUDA)
  find_path(TOKIR_NCCL_INCLUDE_DIR nccl.h
    HINTS ${TOKIR_CUDA_ROOT}/include ${TOKIR_CUDA_ROOT}/../nccl/include
    DOC "The folder with nccl.h, of NCCL 2.18 or later")
endif()
if(TOKIR_ENABLE_NCCL AND TOKIR_HAS_CUDA AND TOKIR_NCCL_INCLUDE_DIR)
  set(TOKIR_HAS_NCCL ON)
else()
  set(TOKIR_HAS_NCCL OFF)
  message(STATUS "No NCCL: collectives between GPUs go through the host")
endif()

option(TOKIR_ENABLE_MPI "Build the MPI communicator where MPI is found" ON)
if(TOKIR_ENABLE_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(TOKIR_ENABLE_MPI AND MPI_C_FOUND)
  set(TOKIR_HAS_MPI ON)
else()
  set(TOKIR_HAS_MPI OFF)
  message(STATUS "No MPI: ranks can run as threads only")
endif()

if(NOT Python3_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python3 3.11 COMPONENTS Interpreter
  OPTIONAL_COMPONENTS Development.Module)
option(TOKIR_ENABLE_PYTHON "Build the Python package where Python.h is found" ON)
if(TOKIR_ENABLE_PYTHON AND Python3_Development.Module_FOUND)
  set(TOKIR_HAS_PYTHON ON)
elseif(SKBUILD)
  message(FATAL_ERROR "tokir needs Python's headers. On Debian, install "
    "python3-dev.")
else()
  set(TOKIR_HAS_PYTHON OFF)
  message(STATUS "No headers of Python 3.11: there is no Python package")
endif()
