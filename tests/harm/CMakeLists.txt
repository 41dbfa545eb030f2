include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_library(awkward SHARED awkward.cc)
  # It is loaded into a plain Python, which has no sanitizer runtime.
  set_target_properties(awkward PROPERTIES COMPILE_OPTIONS -O2 LINK_OPTIONS "")
endif()

function(add_chain_link library)
  add_library(${library} SHARED chain.c)
  set_target_properties(${library} PROPERTIES COMPILE_OPTIONS "-O2;${ARGN}" LINK_OPTIONS -Wl,-z,lazy)
endfunction()

add_chain_link(by_plt -DNAME=first -DNEXT=second)
add_chain_link(by_got -DNAME=second -DNEXT=third -fno-plt)
add_chain_link(body -DNAME=third)
add_chain_link(interposer -DNAME=third)
