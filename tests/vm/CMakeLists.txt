pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3)

add_executable(npu-cuse cuse.c ../sim/driver/calls.c ../sim/driver/ioctl.c)
target_link_libraries(npu-cuse PRIVATE sim_model PkgConfig::FUSE)

# What a virtual machine needs, so that a cross-build can leave out the unit tests.
get_directory_property(simulator DIRECTORY ../sim BUILDSYSTEM_TARGETS)
add_custom_target(guest)
add_dependencies(guest msprof-bpf npu-cuse ${simulator})

# The check against Linux 4.19's limits reads both architectures' programs.
set(other_object ${PROJECT_BINARY_DIR}/probes.${BPF_OTHER_ARCH}.bpf.o)
add_bpf_object(${BPF_OTHER_ARCH} ${other_object})
add_custom_target(other_bpf_object ALL DEPENDS ${other_object})
