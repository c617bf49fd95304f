file(GLOB sources CONFIGURE_DEPENDS *.c containers/*.c formats/*.c run_directory/*.c)
add_library(common STATIC ${sources})
# Before version 2.34, glibc has threads and dlopen in libraries of their own.
target_link_libraries(common PUBLIC Threads::Threads ${CMAKE_DL_LIBS} PRIVATE ZLIB::ZLIB)
add_subdirectory(compression)
add_subdirectory(symbolizer)
