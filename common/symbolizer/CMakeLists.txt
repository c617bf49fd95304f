find_package(ZLIB REQUIRED)
find_library(LIBIBERTY iberty REQUIRED)
# Debian has it in a folder of its own, and RHEL does not.
find_path(LIBIBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)

add_library(symbolizer STATIC debug_info.c demangle.c elf_file.c range_index.c symbol_table.c symbolizer.c)
# libiberty has an xmalloc too, so ours must come just before it, wherever CMake puts the target `common`.
target_link_libraries(symbolizer PUBLIC common PkgConfig::LIBDW
    PRIVATE compression ZLIB::ZLIB $<TARGET_FILE:common> ${LIBIBERTY})
target_include_directories(symbolizer SYSTEM PRIVATE ${LIBIBERTY_INCLUDE_DIR})
