file(GLOB sources CONFIGURE_DEPENDS *.c containers/*.c formats/*.c run_directory/*.c)
add_library(common STATIC ${sources})
add_subdirectory(compression)
add_subdirectory(symbolizer)
