# Stands in for the project when `make wheel` packs a build that is finished.
cmake_minimum_required(VERSION 3.25)
project(Prebuilt NONE)
add_custom_target(convnd-wheel-files)
install(SCRIPT ${BUILT}/cmake_install.cmake COMPONENT python)
