# What `cmake --install` and the packages hold.
include(GNUInstallDirs)

# The manual page comes from the program's help, so a cross-build needs a program that runs here.
set(MSPROF_HELP_FROM "" CACHE FILEPATH "In a cross-build, an msprof-bpf that runs on this machine")
if(MSPROF_HELP_FROM OR CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(help_from $<IF:$<BOOL:${MSPROF_HELP_FROM}>,${MSPROF_HELP_FROM},$<TARGET_FILE:msprof-bpf>>)
  add_custom_command(
    OUTPUT msprof-bpf.8
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/man-page.sh ${help_from} msprof-bpf.8
    DEPENDS msprof-bpf packaging/man-page.sh
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS msprof-bpf.8)
  install(FILES ${PROJECT_BINARY_DIR}/msprof-bpf.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
endif()

install(TARGETS msprof-bpf)
install(FILES packaging/completion.bash RENAME msprof-bpf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
file(GLOB top_documents CONFIGURE_DEPENDS README.md LICENSE*)
install(FILES ${top_documents} DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

file(GLOB units CONFIGURE_DEPENDS deploy/*.service)
foreach(unit ${units})
  # Given a bare name, systemd looks in both /usr/local/bin and /usr/bin.
  file(READ ${unit} text)
  string(REPLACE "=/usr/local/bin/" "=" text "${text}")
  get_filename_component(name ${unit} NAME)
  file(WRITE ${PROJECT_BINARY_DIR}/generated/${name} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unit})
  install(FILES ${PROJECT_BINARY_DIR}/generated/${name} DESTINATION lib/systemd/system)
endforeach()
file(GLOB deployment CONFIGURE_DEPENDS deploy/*)
list(FILTER deployment EXCLUDE REGEX "\\.service$")
install(FILES ${deployment} DESTINATION ${CMAKE_INSTALL_DATADIR}/msprof-bpf)

option(MSPROF_PORTABLE "Build the packages of scripts/package.sh" OFF)
if(MSPROF_PORTABLE)
  include(${PROJECT_SOURCE_DIR}/packaging/packages.cmake)
endif()
