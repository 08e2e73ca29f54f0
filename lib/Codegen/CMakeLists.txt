add_tokir_library(TokirCodegen
  CPU/ExpandMath.cpp
  CPU/MapToTasks.cpp
  CPU/OutlineTasks.cpp
  CPU/Processor.cpp
  CPU/Router.cpp
  CPU/ScheduleForCPU.cpp
  CPU/Tasks.cpp
  CPU/TopK.cpp
  CPU/Training.cpp
  GPU/BlockSelect.cpp
  GPU/Kernel.cpp
  GPU/KernelsToNVVM.cpp
  GPU/MapToThreads.cpp
  GPU/MoveScalarsToDevice.cpp
  GPU/OutlineKernels.cpp
  GPU/Packing.cpp
  GPU/Router.cpp
  GPU/ScheduleForGPU.cpp
  GPU/SerializeKernels.cpp
  GPU/TopK.cpp
  GPU/Training.cpp
  Host/BindToRuntime.cpp
  Host/Header.cpp
  Host/HostToLLVM.cpp
  Host/LowerChecks.cpp
  Host/Package.cpp
  Loops/FreeBuffers.cpp
  Loops/LinalgToParallel.cpp
  Loops/RowLoop.cpp
  Loops/Widener.cpp
  Program.cpp
  Schedule.cpp
  SortingNetwork.cpp
  Tensors/Bufferize.cpp
  Tensors/DeclareEntries.cpp
  Tensors/DropEmptyOps.cpp
  Tensors/Fuse.cpp
  Tensors/Generalize.cpp
  Tensors/Guard.cpp
  Tensors/InlineCalls.cpp
  Tensors/KeepSliceRanks.cpp
  Tensors/LowerForallLoops.cpp
  Training/Schedules.cpp
  LINK TokirConversion)
target_include_directories(TokirCodegen PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# Only a default, and none where the build had no more of CUDA than its headers.
if(TOKIR_HAS_CUDA AND EXISTS ${TOKIR_CUDA_ROOT}/nvvm)
  set(cuda_root ${TOKIR_CUDA_ROOT})
endif()
set_source_files_properties(GPU/SerializeKernels.cpp PROPERTIES
  COMPILE_DEFINITIONS TOKIR_CUDA_ROOT="${cuda_root}")
