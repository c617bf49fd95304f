# Distributions name the serial build in two ways, and sites often ship HDF5 with no pkg-config file.
pkg_search_module(HDF5_PACKAGE IMPORTED_TARGET hdf5-serial hdf5)
if(HDF5_PACKAGE_FOUND)
    set(hdf5 PkgConfig::HDF5_PACKAGE)
else()
    find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
    set(hdf5 hdf5::hdf5)
endif()
find_package(EXPAT REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(aggregate STATIC ${sources})
target_link_libraries(aggregate PUBLIC common PRIVATE compression suppressions symbolizer ${hdf5} EXPAT::EXPAT ZLIB::ZLIB)
# At -O2, GCC does not vectorise the loops that shuffle bytes.
set_source_files_properties(store/chunks.c PROPERTIES COMPILE_OPTIONS "-ftree-vectorize")

# Few systems other than Debian have it, and only one export needs it.
pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3)
if(OTF2_FOUND)
    target_link_libraries(aggregate PRIVATE PkgConfig::OTF2)
    set_source_files_properties(export/otf2.c PROPERTIES COMPILE_DEFINITIONS HAS_OTF2)
endif()

file(GLOB page_files CONFIGURE_DEPENDS html/page.* html/*.js)
set_source_files_properties(html/html_report.c PROPERTIES
    COMPILE_DEFINITIONS PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/html"
    OBJECT_DEPENDS "${page_files}")
