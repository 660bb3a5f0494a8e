# By the real path: where /lib is a link to /usr/lib, the prefix would otherwise seem to be /.
get_filename_component(_memquay_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_memquay_folder}/memquay-targets.cmake")
unset(_memquay_folder)
