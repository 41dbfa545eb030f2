pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3)
find_package(ZLIB REQUIRED)

# The simulator stands in for shipped binaries, so it is the same in every build type. Sanitizers
# stay out too: their runtime cannot be loaded late into Python.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
# Unlike GCC, clang would inline one exported function into another, out of the probes' reach.
set(CMAKE_C_FLAGS "-O2 -fsemantic-interposition")
set(CMAKE_C_FLAGS_${build_type} "")
set(CMAKE_SHARED_LINKER_FLAGS "")
set(CMAKE_EXE_LINKER_FLAGS "")
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize|coverage")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

# Libraries find each other by relative paths, so the tree can be copied anywhere.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
set(DRIVER_DIR Ascend/driver/lib64/driver)
set(CANN_DIR Ascend/cann/lib64)
set(CUSTOM_DIR Ascend/cann/opp/vendors/customize/op_api/lib)

function(find_libraries_from target folder)
  file(RELATIVE_PATH top /${folder} /)
  set(folders lib ${CANN_DIR} ${DRIVER_DIR} ${CUSTOM_DIR})
  list(TRANSFORM folders PREPEND "$ORIGIN/${top}/")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${folders}")
endfunction()

# sim_library(TARGET NAME FOLDER VARIANT_FOLDER SOURCES ... LINK ... DEFINE ...)
function(sim_library target name folder variant_folder)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK;DEFINE" ${ARGN})
  add_library(${target} SHARED ${ARG_SOURCES})
  target_link_libraries(${target} PRIVATE ${ARG_LINK} Threads::Threads)
  target_compile_definitions(${target} PRIVATE ${ARG_DEFINE})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${variant_folder}/${folder})
  find_libraries_from(${target} ${folder})
endfunction()

# A vendor library is stripped and has no build id. A variant of it is laid over the plain tree.
function(vendor_variant target name folder variant_folder)
  sim_library(${target} ${name} ${folder} ${variant_folder} ${ARGN})
  target_link_options(${target} PRIVATE -s LINKER:--build-id=none)
  if(NOT variant_folder STREQUAL ".")
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

# Builds it without and with branch protection.
function(vendor_pair target name folder plain_folder endbr_folder)
  vendor_variant(${target} ${name} ${folder} ${plain_folder} ${ARGN})
  vendor_variant(${target}_endbr ${name} ${folder} ${endbr_folder} ${ARGN})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    target_compile_options(${target}_endbr PRIVATE -mbranch-protection=standard)
  else()
    target_compile_options(${target} PRIVATE -fcf-protection=none)
    target_compile_options(${target}_endbr PRIVATE -fcf-protection=full)
  endif()
endfunction()

# The plain tree is CANN 9.
function(vendor_library name folder)
  vendor_pair(sim_${name} ${name} ${folder} . variants/endbr ${ARGN})
endfunction()

function(cann_8_5_library name)
  vendor_pair(sim_${name}_8_5 ${name} ${CANN_DIR} variants/8.5 variants/8.5-endbr ${ARGN})
endfunction()

add_library(sim_model OBJECT device/model.c)
set_target_properties(sim_model PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(sim_model PRIVATE -fno-semantic-interposition)

add_executable(npu-driver driver/main.c driver/calls.c driver/ioctl.c driver/procfs.c driver/tree.c)
target_link_libraries(npu-driver PRIVATE sim_model PkgConfig::FUSE)

sim_library(sim_session npu_sim lib . SOURCES libs/session.c libs/truth.c libs/plan.c
  LINK sim_model)

add_library(sim_rig OBJECT management/rig.c management/gauges.c)
add_library(sim_channels OBJECT management/hal_info.c management/channels.c management/records.c)
set_target_properties(sim_rig sim_channels PROPERTIES POSITION_INDEPENDENT_CODE ON)
set(HAL_PARTS sim_channels sim_rig sim_session ${CMAKE_DL_LIBS})

# As on a real host, these two need a library that no search path of theirs leads to.
vendor_variant(sim_c_sec c_sec Ascend/driver/lib64/common .
  SOURCES $<TARGET_OBJECTS:sim_rig> LINK sim_model ${CMAKE_DL_LIBS})
vendor_variant(sim_dcmi dcmi ${DRIVER_DIR} . SOURCES management/dcmi.c LINK sim_c_sec)
vendor_variant(sim_dsmi drvdsmi_host ${DRIVER_DIR} . SOURCES management/dsmi.c LINK sim_c_sec)

vendor_library(ascend_hal ${DRIVER_DIR} SOURCES libs/hal.c LINK ${HAL_PARTS})
vendor_variant(sim_ascend_hal_hidden ascend_hal ${DRIVER_DIR} variants/hidden
  SOURCES libs/hal.c LINK ${HAL_PARTS} DEFINE HIDE_SEND_SYMBOLS)

vendor_library(runtime ${CANN_DIR} SOURCES libs/runtime.c libs/stream.c libs/sqe.c
  LINK sim_ascend_hal sim_session ${CMAKE_DL_LIBS})
vendor_library(runtime_v200 ${CANN_DIR} SOURCES libs/runtime_v200.c)
set(NNOPBASE nnopbase tensors executors cache lowering capture)
list(TRANSFORM NNOPBASE REPLACE ".+" "libs/\\0.c")
vendor_library(nnopbase ${CANN_DIR} SOURCES ${NNOPBASE} LINK sim_runtime sim_session)
foreach(name acl_rt hccl acl_op_compiler acl_tdt_channel ms_tools_ext)
  vendor_library(${name} ${CANN_DIR} SOURCES libs/${name}.c LINK sim_runtime sim_session)
endforeach()
vendor_library(cust_opapi ${CUSTOM_DIR} SOURCES libs/cust_opapi.c LINK sim_nnopbase)
vendor_library(ascendcl ${CANN_DIR} SOURCES libs/ascendcl.c DEFINE CANN_VERSION="9.0.0"
  LINK -Wl,--no-as-needed sim_acl_rt sim_session)

cann_8_5_library(ascendcl SOURCES libs/ascendcl.c libs/acl_rt.c DEFINE CANN_VERSION="8.5.0"
  LINK sim_runtime sim_session)
cann_8_5_library(nnopbase SOURCES ${NNOPBASE} LINK sim_runtime sim_session DEFINE CANN_8_5)
cann_8_5_library(hcomm SOURCES libs/hccl.c LINK sim_runtime sim_session DEFINE INNER_NAMES)
cann_8_5_library(hccl SOURCES libs/hccl_jumps.c LINK sim_hcomm_8_5)

# It does not name libacl_rt.so, so that it runs on both releases.
sim_library(sim_torch torch_npu lib . SOURCES torch/npu.c torch/operators.c torch/task_queue.c
  LINK sim_ascendcl sim_nnopbase sim_hccl sim_acl_op_compiler sim_acl_tdt_channel
       sim_ms_tools_ext sim_runtime sim_session ${CMAKE_DL_LIBS})
target_link_options(sim_torch PRIVATE LINKER:--no-as-needed)

function(sim_job name)
  add_executable(npu-${name} jobs/${name}.c ${ARGN})
  target_link_libraries(npu-${name} PRIVATE sim_torch sim_session Threads::Threads)
  target_link_options(npu-${name} PRIVATE
    "LINKER:-rpath-link,${CMAKE_CURRENT_BINARY_DIR}/${CANN_DIR}"
    "LINKER:-rpath-link,${CMAKE_CURRENT_BINARY_DIR}/${DRIVER_DIR}")
  find_libraries_from(npu-${name} bin)
endfunction()

sim_job(loop)
sim_job(replay jobs/launches.c)
target_link_libraries(npu-replay PRIVATE ZLIB::ZLIB)
