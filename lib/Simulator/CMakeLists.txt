add_library(TokirSimulator SHARED
  Driver/Device.cpp
  Driver/Memory.cpp
  Driver/Modules.cpp
  Driver/Status.cpp
  Driver/Streams.cpp
  Fault.cpp
  Instructions/Bits.cpp
  Instructions/Compare.cpp
  Instructions/Control.cpp
  Instructions/Convert.cpp
  Instructions/Decoder.cpp
  Instructions/Float.cpp
  Instructions/Integer.cpp
  Instructions/LoadStore.cpp
  Instructions/Matrix.cpp
  Instructions/WarpWide.cpp
  Machine/DeviceMemory.cpp
  Machine/Launch.cpp
  Machine/Order.cpp
  Machine/SharedMemory.cpp
  Machine/SpecialRegisters.cpp
  Machine/Warp.cpp
  Machine/WarpAccess.cpp
  PTX/BodyParser.cpp
  PTX/Convergence.cpp
  PTX/Lexer.cpp
  PTX/Parser.cpp
  PTX/Types.cpp)
target_include_directories(TokirSimulator PRIVATE .)
target_include_directories(TokirSimulator SYSTEM PRIVATE
  ${TOKIR_CUDA_ROOT}/include)
target_link_libraries(TokirSimulator PRIVATE TokirHeaders Threads::Threads)
target_precompile_headers(TokirSimulator PRIVATE
  <algorithm> <cmath> <functional> <map> <memory> <mutex> <string> <vector>)

# Instructions switch the host's rounding mode, and rely on each operation being
# rounded as written.
target_compile_options(TokirSimulator PRIVATE -frounding-math -ffp-contract=off)
# Unoptimised, the interpreter is too slow for the tests.
target_compile_options(TokirSimulator PRIVATE $<$<CONFIG:Debug>:-O1>)
set_target_properties(TokirSimulator PROPERTIES
  UNITY_BUILD ${TOKIR_UNITY_BUILD}
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

# The library installs a signal handler, so it must outlive dlclose. Its calls to
# its own functions must not reach a real driver in the same process.
target_link_options(TokirSimulator PRIVATE
  LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic)
