include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_library(awkward SHARED awkward.cc)
  # It is loaded into a plain Python, which has no sanitizer runtime.
  set_target_properties(awkward PROPERTIES COMPILE_OPTIONS -O2 LINK_OPTIONS "")
endif()
