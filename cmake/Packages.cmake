# cpack makes a .tar.gz, and a .deb where dpkg-dev is installed.

set(CPACK_PACKAGE_NAME memquay)
set(CPACK_PACKAGE_VENDOR Memquay)
set(CPACK_PACKAGE_CONTACT Memquay)
set(CPACK_PACKAGE_FILE_NAME memquay-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION "Buffers and images that stay coherent across devices and vendors, pools,
spilling to host memory and disk, and file-to-device I/O. Adapters load a
GPU's driver at run time, so none is needed to install this.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")

find_program(MEMQUAY_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(MEMQUAY_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack can write shlibs too, but then warns of each adapter, as those have no soname.
file(WRITE ${PROJECT_BINARY_DIR}/debian/shlibs "libmemquay 0 memquay (>= ${PROJECT_VERSION})\n"
                                               "libmemquay-checkpoint 0 memquay (>= ${PROJECT_VERSION})\n")
file(WRITE ${PROJECT_BINARY_DIR}/debian/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
