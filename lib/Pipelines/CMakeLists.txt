add_tokir_library(TokirRegistration
  Pipelines.cpp
  Registration.cpp
  LINK TokirCodegen TokirConversion TokirDialect TokirSharding TokirTransforms)

add_tokir_library(TokirPipelines
  Compilation.cpp
  Compiler.cpp
  LINK TokirRegistration TokirRuntime ${CMAKE_DL_LIBS})
