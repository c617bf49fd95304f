add_executable(symbolize symbolize.c)
target_link_libraries(symbolize PRIVATE symbolizer)

add_executable(aggregate_sample sample.c)
target_compile_options(aggregate_sample PRIVATE -O0 -g)
set_target_properties(aggregate_sample PROPERTIES OUTPUT_NAME sample)

foreach(file formats merging page reporting symbols)
    mpigrind_python_test(aggregate/${file} ${file}.py)
endforeach()

# The fuzzers need a build of their own:
#   CC=clang CFLAGS='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' cmake -B build-fuzz
#   cmake --build build-fuzz --target fuzz_record fuzz_callgrind fuzz_memcheck_xml
# Elsewhere they are only compiled, so that they cannot rot.
foreach(kind record callgrind memcheck_xml)
    if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
        add_executable(fuzz_${kind} fuzz.c)
        target_link_options(fuzz_${kind} PRIVATE -fsanitize=fuzzer)
        target_link_libraries(fuzz_${kind} PRIVATE aggregate)
    else()
        add_library(fuzz_${kind} OBJECT fuzz.c)
    endif()
    string(TOUPPER ${kind} upper_kind)
    target_compile_definitions(fuzz_${kind} PRIVATE FUZZED_KIND=INPUT_${upper_kind})
endforeach()
