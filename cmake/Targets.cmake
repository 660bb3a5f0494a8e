# What every target of the project has in common.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the layout of an installation, and either can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wvla -Wundef $<$<BOOL:${MEMQUAY_WERROR}>:-Werror>)
if(MEMQUAY_SANITIZE)
  add_compile_options(-fsanitize=${MEMQUAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MEMQUAY_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/common)

# The public headers alone, for adapters: they link nothing of Memquay.
add_library(memquay-headers INTERFACE)
add_library(Memquay::adapter ALIAS memquay-headers)
target_include_directories(memquay-headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(memquay-headers PROPERTIES EXPORT_NAME adapter)
install(TARGETS memquay-headers EXPORT Memquay)

# A public shared library that exports only mqy_*. Its ABI never breaks, so no version changes its soname.
function(memquay_library name alias)
  add_library(${name} SHARED ${ARGN})
  add_library(Memquay::${alias} ALIAS ${name})
  target_link_libraries(${name} INTERFACE memquay-headers)
  target_link_options(${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                           EXPORT_NAME ${alias} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${name} EXPORT Memquay)
endfunction()

function(memquay_install_program name)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS ${name})
endfunction()

# libmemquay-adapter-NAME.so.
function(memquay_adapter name)
  add_library(memquay-adapter-${name} MODULE ${ARGN})
  target_link_libraries(memquay-adapter-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT MEMQUAY_SANITIZE)
    target_link_options(memquay-adapter-${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
