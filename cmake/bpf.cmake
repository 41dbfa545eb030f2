# Compiles the BPF programs and embeds them in a skeleton header.
find_program(BPF_CLANG NAMES clang clang-18 clang-17 clang-16 clang-15 clang-14 clang-12)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin)
if(NOT BPF_CLANG OR NOT BPFTOOL)
  message(FATAL_ERROR "The BPF programs need clang and bpftool: install both packages")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(BPF_ARCH arm64)
else()
  set(BPF_ARCH x86)
endif()

set(BPF_OBJECT ${PROJECT_BINARY_DIR}/probes.bpf.o)
set(BPF_SKELETON ${PROJECT_BINARY_DIR}/generated/probes.skel.h)
set(BPF_INCLUDES ${USER_DEPS_INCLUDE_DIRS} /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
list(TRANSFORM BPF_INCLUDES PREPEND -I)
file(GLOB BPF_SOURCES CONFIGURE_DEPENDS bpf/*)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

# v2 is the newest instruction set that Linux 4.19 runs. `gen object` drops the DWARF.
add_custom_command(
  OUTPUT ${BPF_SKELETON} ${BPF_OBJECT}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -Werror
          -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -D__TARGET_ARCH_${BPF_ARCH}
          -I${PROJECT_SOURCE_DIR} ${BPF_INCLUDES}
          -c ${PROJECT_SOURCE_DIR}/bpf/probes.bpf.c -o ${BPF_OBJECT}.dwarf
  COMMAND ${BPFTOOL} gen object ${BPF_OBJECT} ${BPF_OBJECT}.dwarf
  COMMAND ${BPFTOOL} gen skeleton ${BPF_OBJECT} name probes_bpf > ${BPF_SKELETON}
  DEPENDS ${BPF_SOURCES}
  VERBATIM)
