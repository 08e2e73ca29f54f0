add_library(TokirPlugin MODULE Plugin.cpp)
target_link_libraries(TokirPlugin PRIVATE Tokir)
target_compile_definitions(TokirPlugin PRIVATE
  TOKIR_VERSION="${PROJECT_VERSION}")
set_target_properties(TokirPlugin PROPERTIES PREFIX "")
