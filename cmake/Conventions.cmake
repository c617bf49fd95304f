# Compiler settings and the output layout. The build tree has the shape of an installation, so the
# command finds its parts the same way in both: bin/mpigrind and lib/mpigrind/*.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    set(MPIGRIND_ARCH amd64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL ppc64le)
    set(MPIGRIND_ARCH ppc64le)
else()
    message(FATAL_ERROR "mpigrind has no runtime for ${CMAKE_SYSTEM_PROCESSOR}: it runs on x86_64 and ppc64le")
endif()

option(MPIGRIND_WERROR "Treat compiler warnings as errors" ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${MPIGRIND_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE MPIGRIND_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

# Libraries from a site's modules are found again after installation, and inside ranks, where LD_LIBRARY_PATH is hidden.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

set(MPIGRIND_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(MPIGRIND_PARTS_SUBDIR lib/mpigrind)
set(MPIGRIND_PARTS_DIR ${PROJECT_BINARY_DIR}/${MPIGRIND_PARTS_SUBDIR})

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
