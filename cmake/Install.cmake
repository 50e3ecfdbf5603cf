# What `cmake --install` puts in place. The package can be moved after installing.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gputap)

install(TARGETS gputap gputap_static EXPORT gputap)
install(TARGETS gputap_program)
install(TARGETS gputap_nccl DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS gputap-preload gputap-inject gputap-rocprofiler DESTINATION ${GPUTAP_MODULE_DIR})
install(FILES python/startup/sitecustomize.py python/gputap/_after_import.py
  DESTINATION ${GPUTAP_MODULE_DIR}/python)
install(TARGETS gputap-python DESTINATION ${GPUTAP_MODULE_DIR})
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librccl-profiler-gputap.so TYPE LIB)
install(DIRECTORY include/gputap TYPE INCLUDE)
install(EXPORT gputap NAMESPACE gputap:: FILE gputap-config.cmake DESTINATION ${package_dir})

write_basic_package_version_file(gputap-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gputap-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gputap.pc.in gputap.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gputap.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES packaging/gputap.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/gputap.bash RENAME gputap
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gputap)
if(GPUTAP_BUNDLED_LICENSES) # of the libraries that ./dev wheel links in
  install(DIRECTORY ${GPUTAP_BUNDLED_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
endif()

# zsh searches the first of these under /usr/local, but Debian's searches the second under /usr.
foreach(folder site-functions vendor-completions)
  install(FILES packaging/gputap.zsh RENAME _gputap
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
