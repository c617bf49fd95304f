# The runtime: one program that loads and translates a guest. Each folder is an object library, so that unit tests
# can link just the part that they test.
add_library(runtime_settings INTERFACE)
# A header that each architecture has its own version of is named arch_*.h, and is included by that name alone.
file(GLOB tool_arch_folders CONFIGURE_DEPENDS tools/*/${MPIGRIND_ARCH})
target_include_directories(runtime_settings INTERFACE arch/${MPIGRIND_ARCH}/include ${tool_arch_folders})
target_include_directories(runtime_settings SYSTEM INTERFACE ${LIBDW_INCLUDE_DIRS})
# A stack protector reads the thread pointer, which may be the guest's.
target_compile_options(runtime_settings INTERFACE -fno-stack-protector -fvisibility=hidden -U_FORTIFY_SOURCE)
target_link_libraries(runtime_settings INTERFACE common)

# runtime_part(NAME SOURCES file... [LEAN file...] [LIBRARIES target...]) makes the library runtime_NAME.
# LEAN files run with the guest's vector registers live: see core/thread.h.
function(runtime_part name)
    cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;LEAN;LIBRARIES")
    add_library(runtime_${name} OBJECT ${part_SOURCES} ${part_LEAN})
    target_link_libraries(runtime_${name} PUBLIC runtime_settings ${part_LIBRARIES})
    set_source_files_properties(${part_LEAN} PROPERTIES COMPILE_OPTIONS
        "${MPIGRIND_LEAN_FLAGS};-fno-lto;-include;${PROJECT_SOURCE_DIR}/runtime/core/lean.h")
    set_property(GLOBAL APPEND PROPERTY runtime_parts runtime_${name})
endfunction()

include(arch/${MPIGRIND_ARCH}/Settings.cmake)

# The debug build checks the rules on locks and contexts: see core/rules.h.
add_library(runtime_rule_checks STATIC core/rules.c)
target_compile_options(runtime_rule_checks PRIVATE -fno-stack-protector -fno-builtin ${MPIGRIND_LEAN_FLAGS})
target_link_libraries(runtime_rule_checks PRIVATE common)
target_compile_definitions(runtime_settings INTERFACE $<$<CONFIG:Debug>:MPIGRIND_CHECK_RULES>)
target_link_libraries(runtime_settings INTERFACE runtime_rule_checks)
# It also emits the code that is meant for other processors: see arch/amd64/processor.c.
target_compile_definitions(runtime_settings INTERFACE MPIGRIND_CONTRARY_CODE_FORMS=$<CONFIG:Debug>)

file(GLOB architectures RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/arch arch/*)
list(REMOVE_ITEM architectures ${MPIGRIND_ARCH})
file(GLOB_RECURSE part_lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
list(REMOVE_ITEM part_lists CMakeLists.txt)
foreach(other ${architectures})
    list(FILTER part_lists EXCLUDE REGEX /${other}/)
endforeach()
foreach(part_list ${part_lists})
    get_filename_component(part ${part_list} DIRECTORY)
    add_subdirectory(${part})
endforeach()

get_property(parts GLOBAL PROPERTY runtime_parts)
add_executable(runtime main.c)
target_link_libraries(runtime PRIVATE ${parts})
target_sources(runtime PRIVATE $<$<CONFIG:Debug>:core/checked_allocator.c>)
target_link_options(runtime PRIVATE "$<$<CONFIG:Debug>:LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free>")
# The lazy resolver would run with the guest's thread pointer and vector registers.
target_link_options(runtime PRIVATE -pie LINKER:-z,now)
set_target_properties(runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPIGRIND_PARTS_DIR})
