# The simulator's libraries are left out: they are loaded into a plain Python.
option(MSPROF_SANITIZE "Build the product with ASan and UBSan, and with clang the fuzzers" OFF)

if(MSPROF_SANITIZE)
  set(SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    list(APPEND SANITIZERS -fsanitize=fuzzer-no-link)
  endif()
  target_compile_options(analysis PUBLIC ${SANITIZERS})
  target_link_options(analysis PUBLIC ${SANITIZERS})
endif()
