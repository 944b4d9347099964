# Stands in for the project when a wheel is built, and installs from a finished build.
cmake_minimum_required(VERSION 3.25)
project(Prebuilt NONE)
add_custom_target(convnd-python)
install(SCRIPT ${BUILT}/python/cmake_install.cmake COMPONENT python)
