add_executable(symbolize symbolize.c)
target_link_libraries(symbolize PRIVATE symbolizer)
