# Each C file here is a program that a benchmark runs.
file(GLOB PROGRAMS CONFIGURE_DEPENDS *.c)
foreach(source ${PROGRAMS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE user)
endforeach()
