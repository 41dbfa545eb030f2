cmake_minimum_required(VERSION 3.16)
project(msprof-bpf VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(MSPROF_TESTS "Build the unit tests and the simulator" OFF)
option(MSPROF_WERROR "Treat warnings as errors" OFF)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${MSPROF_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE MSPROF_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(ANALYSIS_DEPS REQUIRED IMPORTED_TARGET zlib libcjson sqlite3)
pkg_check_modules(USER_DEPS REQUIRED IMPORTED_TARGET libbpf>=1.0 libelf capstone)
# libdw's pkg-config file asks for compression libraries, which its unwind tables do not need.
find_library(DW_LIBRARY dw)
find_library(IBERTY_LIBRARY iberty)
find_path(IBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty)

include(cmake/bpf.cmake)

# The analysis needs no root, libbpf or device, so it links only the pure half of hal/.
file(GLOB_RECURSE ANALYSIS_SOURCES CONFIGURE_DEPENDS analysis/*.c hal/abi/*.c)
add_library(analysis STATIC ${ANALYSIS_SOURCES})
target_link_libraries(analysis PUBLIC PkgConfig::ANALYSIS_DEPS Threads::Threads m)

file(GLOB_RECURSE USER_SOURCES CONFIGURE_DEPENDS user/*.c hal/live/*.c)
list(REMOVE_ITEM USER_SOURCES ${PROJECT_SOURCE_DIR}/user/main.c)
add_library(user STATIC ${USER_SOURCES})
target_include_directories(user SYSTEM PRIVATE ${IBERTY_HEADERS})
target_link_libraries(user PUBLIC analysis ${DW_LIBRARY} ${IBERTY_LIBRARY} PkgConfig::USER_DEPS
                      ${CMAKE_DL_LIBS})

add_executable(msprof-bpf user/main.c)
target_link_libraries(msprof-bpf PRIVATE user)

# Each adds something to the targets above: embedded files, install rules.
file(GLOB PARTS CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part ${PARTS})
  include(${part})
endforeach()

if(MSPROF_TESTS)
  add_subdirectory(tests)
endif()
