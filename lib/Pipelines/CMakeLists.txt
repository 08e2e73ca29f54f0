add_tokir_library(TokirRegistration
  Registration.cpp
  LINK TokirDialect TokirSharding TokirTransforms)
