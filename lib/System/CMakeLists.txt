add_tokir_library(TokirSystem
  OutputFiles.cpp
  Source.cpp
  Subprocess.cpp)
