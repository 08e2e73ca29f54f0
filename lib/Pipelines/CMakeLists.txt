add_tokir_library(TokirRegistration
  Pipelines.cpp
  Registration.cpp
  LINK TokirCodegen TokirConversion TokirDialect TokirSharding TokirTransforms)
target_include_directories(TokirRegistration SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/lib)

add_tokir_library(TokirPipelines
  Compilation.cpp
  Compiler.cpp
  LINK TokirRegistration TokirRuntime ${CMAKE_DL_LIBS})
set_source_files_properties(Compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS TOKIR_SELF_CONTAINED=$<BOOL:${TOKIR_SELF_CONTAINED}>)
