# A toolchain file that builds as RHEL 8 would: with GCC 8, glibc 2.28 and the libraries that scripts/conda-packages
# unpacks. The result runs there and on anything later.
if(DEFINED ENV{MPIGRIND_CONDA})
    set(prefix $ENV{MPIGRIND_CONDA}/rhel8)
elseif(DEFINED ENV{XDG_CACHE_HOME})
    set(prefix $ENV{XDG_CACHE_HOME}/mpigrind/conda/rhel8)
else()
    set(prefix $ENV{HOME}/.cache/mpigrind/conda/rhel8)
endif()
set(CMAKE_C_COMPILER ${prefix}/bin/x86_64-conda-linux-gnu-gcc)
if(NOT EXISTS ${CMAKE_C_COMPILER})
    message(FATAL_ERROR "There is no compiler in ${prefix}; run scripts/conda-packages")
endif()
# conda-forge's specs file would put this machine's folder in the RPATH of what is installed. The built-in specs do not.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpspecs OUTPUT_FILE ${CMAKE_BINARY_DIR}/specs)
set(CMAKE_EXE_LINKER_FLAGS_INIT -specs=${CMAKE_BINARY_DIR}/specs)
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
set(CMAKE_BUILD_RPATH ${prefix}/lib)
set(ENV{PKG_CONFIG_LIBDIR} ${prefix}/lib/pkgconfig)
set(HDF5_ROOT ${prefix})

# conda-forge lacks Zydis, libiberty and OTF2, and Debian's need nothing new of glibc, if OTF2 is linked statically. They
# get a prefix of their own, which keeps this machine's other headers out of the build.
set(borrowed ${CMAKE_BINARY_DIR}/borrowed)
file(MAKE_DIRECTORY ${borrowed}/include ${borrowed}/lib)
file(GLOB libraries /usr/lib/x86_64-linux-gnu/libZydis.so* /usr/lib/x86_64-linux-gnu/libiberty.a)
file(COPY ${libraries} DESTINATION ${borrowed}/lib)
file(COPY /usr/include/Zydis /usr/include/Zycore /usr/include/libiberty/ DESTINATION ${borrowed}/include)
file(COPY /usr/lib/x86_64-linux-gnu/libopen-trace-format2.a DESTINATION ${borrowed}/lib)
file(COPY /usr/include/otf2 DESTINATION ${borrowed}/include)
file(WRITE ${borrowed}/lib/pkgconfig/otf2.pc "Name: otf2\nDescription: Debian's static OTF2\nVersion: 3\n"
    "Libs: -L${borrowed}/lib -lopen-trace-format2 -lm\nCflags: -I${borrowed}/include\n")
set(CMAKE_PREFIX_PATH ${borrowed} ${prefix})
