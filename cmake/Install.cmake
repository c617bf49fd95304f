# What `cmake --install` and `cpack` ship. Nothing in it records the prefix, so an installation can be moved.
option(MPIGRIND_BUNDLE "Install every library that is needed, apart from glibc, and pack a tarball" OFF)
if(MPIGRIND_BUNDLE)
    set(bundled RUNTIME_DEPENDENCY_SET bundled)
    # Unlike DT_RUNPATH, DT_RPATH also serves the libraries' own needs, and comes before the site's LD_LIBRARY_PATH.
    set_target_properties(mpigrind PROPERTIES INSTALL_RPATH $ORIGIN/../${MPIGRIND_PARTS_SUBDIR}/bundled)
    set_target_properties(runtime results PROPERTIES INSTALL_RPATH $ORIGIN/bundled)
    set_target_properties(mpigrind runtime results PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
    foreach(program mpigrind runtime results)
        target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
    endforeach()
endif()
install(TARGETS mpigrind ${bundled} DESTINATION bin)
install(TARGETS runtime results ${bundled} DESTINATION ${MPIGRIND_PARTS_SUBDIR})
install(TARGETS abort-watch DESTINATION ${MPIGRIND_PARTS_SUBDIR})
if(MPIGRIND_BUNDLE)
    install(RUNTIME_DEPENDENCY_SET bundled DESTINATION ${MPIGRIND_PARTS_SUBDIR}/bundled
        PRE_EXCLUDE_REGEXES "^(ld-linux|ld64|lib(c|m|dl|rt|pthread|resolv|util)\\.so)")
endif()
install(FILES cmake/modulefile DESTINATION share/modulefiles/mpigrind RENAME ${PROJECT_VERSION})
install(FILES suppressions/default.supp DESTINATION ${MPIGRIND_PARTS_SUBDIR})
install(FILES launcher/completion.bash DESTINATION share/bash-completion/completions RENAME mpigrind)
install(FILES README.md DESTINATION share/doc/mpigrind OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/mpigrind PATTERN CMakeLists.txt EXCLUDE)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_command(OUTPUT mpigrind.1 DEPENDS cmake/make-man-page docs/options.md
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/cmake/make-man-page ${PROJECT_SOURCE_DIR}/docs/options.md
        ${PROJECT_VERSION} mpigrind.1)
add_custom_target(man_page ALL DEPENDS mpigrind.1)
install(FILES ${PROJECT_BINARY_DIR}/mpigrind.1 DESTINATION share/man/man1)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(mpigrindConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/mpigrindConfig.cmake ${PROJECT_BINARY_DIR}/mpigrindConfigVersion.cmake
    DESTINATION lib/cmake/mpigrind)

set(CPACK_GENERATOR DEB)
if(MPIGRIND_BUNDLE)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME mpigrind-${PROJECT_VERSION}-${MPIGRIND_ARCH})
endif()
set(CPACK_PACKAGE_CONTACT "The mpigrind developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "memory checker and profiler for MPI programs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs each rank of an unmodified program under binary instrumentation,
and merges the ranks' findings and profiles into one HDF5 file.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin | mpich")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-h5py)
include(CPack)
