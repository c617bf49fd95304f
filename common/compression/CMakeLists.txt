# libdeflate is about three times as fast as zlib, which serves where it is missing.
pkg_check_modules(LIBDEFLATE IMPORTED_TARGET libdeflate)

add_library(compression STATIC compression.c)
target_link_libraries(compression PUBLIC common PRIVATE ZLIB::ZLIB)
if(LIBDEFLATE_FOUND)
    target_compile_definitions(compression PRIVATE HAS_LIBDEFLATE)
    target_link_libraries(compression PRIVATE PkgConfig::LIBDEFLATE)
endif()
