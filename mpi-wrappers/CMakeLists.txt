# One shared object of wrappers for each family of MPI that has a compiler here. The sources go beside them, so that
# users can build more for their own MPI.
set(generator ${CMAKE_CURRENT_SOURCE_DIR}/build-wrappers)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.c *.h functions.txt build-wrappers)
list(APPEND sources common/formats/requests.h)

set(copies "")
foreach(source ${sources})
    set(copy ${MPIGRIND_PARTS_DIR}/source/${source})
    add_custom_command(OUTPUT ${copy} DEPENDS ${PROJECT_SOURCE_DIR}/${source}
        COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${source} ${copy})
    list(APPEND copies ${copy})
endforeach()

set(MPIGRIND_MPI_COMPILERS "mpicc.openmpi;mpicc.mpich;mpicc;mpicc_abi" CACHE STRING "MPI C compilers to build wrappers with")
set(built "")
foreach(name ${MPIGRIND_MPI_COMPILERS})
    unset(compiler)
    find_program(compiler ${name} NO_CACHE)
    if(NOT compiler)
        continue()
    endif()
    execute_process(COMMAND ${generator} --print-abi ${compiler} OUTPUT_VARIABLE abi OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(wrappers ${MPIGRIND_PARTS_DIR}/wrappers-${abi}.so)
    if(abi AND NOT wrappers IN_LIST built)
        message(STATUS "MPI wrappers for ${abi}: ${compiler}")
        add_custom_command(OUTPUT ${wrappers} DEPENDS ${copies}
            COMMAND ${generator} --abi=${abi} $<$<BOOL:${MPIGRIND_WERROR}>:--werror> ${compiler} ${MPIGRIND_PARTS_DIR}
            COMMAND_EXPAND_LISTS)
        list(APPEND built ${wrappers})
        set_property(GLOBAL APPEND PROPERTY mpi_compilers ${compiler})
    endif()
endforeach()
if(NOT built)
    message(WARNING "No MPI compiler works (are mpicc and python3 installed?), so MPI calls will not be checked")
endif()

add_custom_target(mpi_wrappers ALL DEPENDS ${copies} ${built})
install(FILES ${built} DESTINATION ${MPIGRIND_PARTS_SUBDIR})
install(DIRECTORY ${MPIGRIND_PARTS_DIR}/source DESTINATION ${MPIGRIND_PARTS_SUBDIR} USE_SOURCE_PERMISSIONS)
