# The tarball, .deb and .rpm. All hold the same program, built against packaging/sysroot.sh's root.
set(private_libraries lib/msprof-bpf)
set_target_properties(msprof-bpf PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                            INSTALL_RPATH "$ORIGIN/../${private_libraries}")
target_link_options(msprof-bpf PRIVATE -s
                    LINKER:--gc-sections,--exclude-libs=ALL,--build-id,-z,relro,-z,now)

# Debian has no static cJSON.
file(GLOB cjson ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libcjson.so.1.*)
install(FILES ${cjson} DESTINATION ${private_libraries} RENAME libcjson.so.1)
install(DIRECTORY ${CMAKE_SYSROOT}/notices/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party)
install(FILES packaging/third-party.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party
        RENAME README.md)

# The LGPL asks that users can link the program with their own libelf, libdw and libiberty.
set(relinkable ${PROJECT_BINARY_DIR}/msprof-bpf.o)
add_custom_command(TARGET msprof-bpf POST_BUILD COMMAND_EXPAND_LISTS
                   COMMAND ld.lld -r --strip-debug -o ${relinkable} $<TARGET_OBJECTS:msprof-bpf>
                           $<TARGET_FILE:user> $<TARGET_FILE:analysis>)
install(FILES ${relinkable} DESTINATION ${private_libraries}/relink)

set(CPACK_GENERATOR TGZ DEB RPM)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds out why an Ascend NPU is waiting for the host")
set(CPACK_PACKAGE_DESCRIPTION
    "An eBPF profiler that attaches to running Ascend jobs, finds their steps, and says\n"
    "for how long the NPU had nothing to do and what held the host up.")
string(REPLACE ";" "" CPACK_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_PACKAGE_VENDOR "The msprof-bpf project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${MSPROF_DEBIAN_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${MSPROF_GLIBC})")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_LICENSE "See /usr/share/doc/msprof-bpf")
set(CPACK_RPM_PACKAGE_AUTOREQPROV OFF)
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${MSPROF_GLIBC}")
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/lib/systemd /usr/lib/systemd/system /usr/share/man /usr/share/man/man8
    /usr/share/bash-completion /usr/share/bash-completion/completions)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
