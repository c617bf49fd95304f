add_executable(symbolize symbolize.c)
target_link_libraries(symbolize PRIVATE symbolizer)

add_executable(aggregate_sample sample.c)
target_compile_options(aggregate_sample PRIVATE -O0 -g)
# A compiler cache could give it the debug information of another copy of the source.
set_target_properties(aggregate_sample PROPERTIES OUTPUT_NAME sample C_COMPILER_LAUNCHER "")
