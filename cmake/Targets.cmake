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

# A public shared library that exports only mqy_*.
function(memquay_library name alias)
  add_library(${name} SHARED ${ARGN})
  add_library(Memquay::${alias} ALIAS ${name})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           EXPORT_NAME ${alias} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${name} EXPORT Memquay)
endfunction()

# libmemquay-adapter-NAME.so.
function(memquay_adapter name)
  add_library(memquay-adapter-${name} MODULE ${ARGN})
  target_link_libraries(memquay-adapter-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT MEMQUAY_SANITIZE)
    target_link_options(memquay-adapter-${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
