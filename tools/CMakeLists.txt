add_subdirectory(tokir-opt)
if(TARGET TokirPipelines)
  add_subdirectory(tokir-run)
endif()
