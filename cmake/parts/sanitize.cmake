# The simulator's libraries are left out: they are loaded into a plain Python.
option(MSPROF_SANITIZE "Build the product with ASan and UBSan, and the fuzzers; needs clang" OFF)

# Tests run the product as other users too, who may be unable to reach the build folder.
string(MD5 build_id ${PROJECT_BINARY_DIR})
set(reports /tmp/msprof-sanitizer-${build_id})
# Other builds do not compile it, but give the linters its flags.
add_library(sanitizer_reports OBJECT EXCLUDE_FROM_ALL tests/fuzz/sanitizer_reports.c)
target_compile_definitions(sanitizer_reports PRIVATE REPORTS_FOLDER="${reports}")

if(MSPROF_SANITIZE)
  # GCC's two runtimes do not share one destination for their reports.
  if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "MSPROF_SANITIZE needs clang: add -DCMAKE_C_COMPILER=clang")
  endif()
  set(SANITIZERS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                 -fno-omit-frame-pointer)
  target_compile_options(analysis PUBLIC ${SANITIZERS})
  target_link_options(analysis PUBLIC ${SANITIZERS} LINKER:--wrap=_exit,--wrap=kill,--wrap=raise)
  target_link_libraries(analysis INTERFACE $<TARGET_OBJECTS:sanitizer_reports>)
  add_dependencies(analysis sanitizer_reports)
  file(WRITE ${PROJECT_BINARY_DIR}/sanitizer-reports.txt ${reports})
endif()
