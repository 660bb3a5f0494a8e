# A project of its own: copy this folder, and build it against an installed Memquay.
cmake_minimum_required(VERSION 3.21)
project(ToyAdapter C)

find_package(Memquay REQUIRED)
find_package(Threads REQUIRED)

add_library(memquay-adapter-toy MODULE adapter.c toy_driver.c)
target_link_libraries(memquay-adapter-toy PRIVATE Memquay::adapter Threads::Threads)
set_target_properties(memquay-adapter-toy PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
