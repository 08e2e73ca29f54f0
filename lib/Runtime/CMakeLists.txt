# No LLVM here: a compiled program runs where the compiler is not installed.
add_library(TokirRuntime SHARED
  Call.cpp
  Communicator.cpp
  CpuDevice.cpp
  CpuThreads.cpp
  Device.cpp
  ExchangeCommunicator.cpp
  Executable.cpp
  Grid.cpp
  HostFeatures.cpp
  Interrupt.cpp
  Program.cpp
  ProgramABI.cpp
  Reduction.cpp
  RunGrid.cpp
  Runtime.cpp
  SharedLibrary.cpp
  Signature.cpp
  Tensor.cpp
  ThreadPool.cpp
  ThreadTransport.cpp
  Workspace.cpp)
target_link_libraries(TokirRuntime
  PUBLIC TokirHeaders
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Results that outlive a dlclose still point at their deleters.
target_link_options(TokirRuntime PRIVATE LINKER:-z,defs,-z,nodelete)
set_target_properties(TokirRuntime PROPERTIES UNITY_BUILD ${TOKIR_UNITY_BUILD}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

if(TOKIR_SELF_CONTAINED)
  target_link_libraries(TokirRuntime PRIVATE TokirConditionWait)
endif()

if(TOKIR_HAS_CUDA)
  target_sources(TokirRuntime PRIVATE CopyKernel.cpp CudaDevice.cpp CudaDriver.cpp)
  target_include_directories(TokirRuntime SYSTEM PRIVATE
    ${TOKIR_CUDA_ROOT}/include)
  target_compile_definitions(TokirRuntime PRIVATE TOKIR_HAS_CUDA)
endif()

if(TOKIR_HAS_NCCL)
  target_sources(TokirRuntime PRIVATE NcclCommunicator.cpp)
  target_include_directories(TokirRuntime SYSTEM PRIVATE
    ${TOKIR_NCCL_INCLUDE_DIR})
  target_compile_definitions(TokirRuntime PRIVATE TOKIR_HAS_NCCL)
endif()

if(TOKIR_HAS_MPI)
  add_library(TokirRuntimeMPI MODULE MpiTransport.cpp)
  target_link_libraries(TokirRuntimeMPI PRIVATE
    TokirHeaders MPI::MPI_C Threads::Threads)
  target_compile_definitions(TokirRuntimeMPI PRIVATE
    OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(TokirRuntimeMPI PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_dependencies(TokirRuntime TokirRuntimeMPI)
endif()
