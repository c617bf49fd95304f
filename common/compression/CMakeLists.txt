pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(LIBZSTD REQUIRED IMPORTED_TARGET libzstd)

add_library(compression STATIC compression.c)
target_link_libraries(compression PUBLIC common PRIVATE PkgConfig::LIBDEFLATE PkgConfig::LIBZSTD)
