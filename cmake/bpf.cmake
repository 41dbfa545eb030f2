# Compiles the BPF programs for perf buffers and for ring buffers; the loader embeds both.
find_program(BPF_CLANG NAMES clang clang-18 clang-17 clang-16 clang-15 clang-14 clang-12)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin)
if(NOT BPF_CLANG OR NOT BPFTOOL)
  message(FATAL_ERROR "The BPF programs need clang and bpftool: install both packages")
endif()

set(BPF_INCLUDES ${USER_DEPS_INCLUDE_DIRS} ${CMAKE_SYSROOT}/usr/include
                 ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
list(TRANSFORM BPF_INCLUDES PREPEND -isystem)
file(GLOB BPF_SOURCES CONFIGURE_DEPENDS bpf/* hal/abi/probe_points.h)

# v2 is the newest instruction set that Linux 4.19 runs. `gen object` drops the DWARF.
function(add_bpf_object architecture object)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -Werror
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -D__TARGET_ARCH_${architecture}
            -I${PROJECT_SOURCE_DIR} ${BPF_INCLUDES} ${ARGN}
            -c ${PROJECT_SOURCE_DIR}/bpf/probes.bpf.c -o ${object}.dwarf
    COMMAND ${BPFTOOL} gen object ${object} ${object}.dwarf
    DEPENDS ${BPF_SOURCES}
    VERBATIM)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(BPF_ARCH arm64)
  set(BPF_OTHER_ARCH x86)
else()
  set(BPF_ARCH x86)
  set(BPF_OTHER_ARCH arm64)
endif()

set(BPF_PERF_OBJECT ${PROJECT_BINARY_DIR}/probes.${BPF_ARCH}.bpf.o)
set(BPF_RING_OBJECT ${PROJECT_BINARY_DIR}/probes.${BPF_ARCH}.rings.bpf.o)
add_bpf_object(${BPF_ARCH} ${BPF_PERF_OBJECT})
add_bpf_object(${BPF_ARCH} ${BPF_RING_OBJECT} -DRING_BUFFERS)
set_source_files_properties(user/probes/loader.c PROPERTIES
  OBJECT_DEPENDS "${BPF_PERF_OBJECT};${BPF_RING_OBJECT}"
  COMPILE_DEFINITIONS "BPF_PERF_OBJECT=\"${BPF_PERF_OBJECT}\";BPF_RING_OBJECT=\"${BPF_RING_OBJECT}\"")
