pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is one cmocka program.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS */test_*.c)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE user PkgConfig::CMOCKA)
endforeach()

# The simulator, fixtures, benchmarks and fuzzers each bring their own build rules.
file(GLOB SUITES CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${SUITES})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_executable(hold_tracepoints hold_tracepoints.c)
target_link_libraries(hold_tracepoints PRIVATE user)
