file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(common STATIC ${sources})
add_subdirectory(compression)
add_subdirectory(symbolizer)
