# Headers and package files. They find everything relative to themselves, so the prefix can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Memquay)
install(DIRECTORY include/memquay TYPE INCLUDE)
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/memquay)
install(FILES LICENSE DESTINATION ${doc_folder} RENAME copyright)
install(FILES examples/adapter/CMakeLists.txt examples/adapter/adapter.c examples/adapter/toy_driver.c
              examples/adapter/toy_driver.h examples/adapter/lacks.txt DESTINATION ${doc_folder}/examples/adapter)
# Under the lower-case name, find_package takes both Memquay and memquay.
install(FILES cmake/memquay-config.cmake DESTINATION ${package_folder})
install(EXPORT Memquay NAMESPACE Memquay:: FILE memquay-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(memquay-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/memquay-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(memquay_pkg_config pc_name pc_description pc_requires)
  configure_file(cmake/package.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
memquay_pkg_config(memquay "${PROJECT_DESCRIPTION}" "")
if(MEMQUAY_HAS_CHECKPOINT)
  memquay_pkg_config(memquay-checkpoint "Loads safetensors checkpoints with Memquay" memquay)
endif()
