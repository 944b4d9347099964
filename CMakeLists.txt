cmake_minimum_required(VERSION 3.25)
project(ConvNd VERSION 0.1.0 LANGUAGES C CXX)

option(CONVND_BUILD_TESTS "Add the check-convnd target" ${PROJECT_IS_TOP_LEVEL})
option(CONVND_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(CONVND_BUILD_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "ConvNd needs MLIR 22, but ${MLIR_DIR} holds ${LLVM_VERSION}")
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake ${MLIR_CMAKE_DIR}
     ${LLVM_CMAKE_DIR})
include(AddConvNd)

add_subdirectory(lib)
add_subdirectory(tools)
include(ExportConvNd)
if(CONVND_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(CONVND_BUILD_TESTS)
  add_subdirectory(test)
endif()
