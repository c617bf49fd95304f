pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)

add_library(compression STATIC compression.c)
target_link_libraries(compression PUBLIC common PRIVATE PkgConfig::LIBDEFLATE)
