add_tokir_library(TokirRegistration
  Registration.cpp
  LINK TokirConversion TokirDialect TokirSharding TokirTransforms)
