# The binaries of the wheel. One library holds the C API and the tools, with
# MLIR, LLVM and libstdc++ linked in and hidden. It is made of the objects that
# the rest of the build has, so it costs only a link.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH OFF)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_link_options(-static-libstdc++ LINKER:--strip-all LINKER:--gc-sections LINKER:--as-needed)

add_library(convnd-standalone SHARED Glibc.c)
set_property(SOURCE Glibc.c PROPERTY COMPILE_OPTIONS -fno-builtin)
target_link_libraries(convnd-standalone PRIVATE ${CONVND_CAPI_PARTS})
# Debian's targets for the archives name the shared LLVM, so the files stand in.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
# A pass of MLIR registers all of LLVM's back ends. Those that we lack do nothing.
set(unused ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused ${LLVM_NATIVE_ARCH} AArch64 AMDGPU NVPTX X86)
set(stubs)
foreach(machine IN LISTS unused)
  foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
    string(APPEND stubs "void LLVMInitialize${machine}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT Unused.c CONTENT "${stubs}")
target_sources(convnd-standalone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Unused.c)
target_link_libraries(convnd-standalone PRIVATE
  -Wl,--start-group ${archives} -Wl,--end-group -l:libz.a -l:libzstd.a)
set(exports LINKER:-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(convnd-standalone PRIVATE -fuse-ld=lld ${exports})
set_target_properties(convnd-standalone PROPERTIES OUTPUT_NAME convnd
  CONVND_BRINGS_MLIR ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)

# C programs link this to run exported objects.
add_library(convnd-standalone-runtime SHARED Glibc.c)
target_link_libraries(convnd-standalone-runtime PRIVATE ConvNdCAPIRuntime)
target_link_options(convnd-standalone-runtime PRIVATE ${exports})
set_target_properties(convnd-standalone-runtime PROPERTIES OUTPUT_NAME convnd-runtime
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)

set(files convnd-standalone convnd-standalone-python convnd-standalone-runtime)
foreach(tool opt runner)
  set(source ${PROJECT_SOURCE_DIR}/tools/convnd-${tool}/convnd-${tool}.cpp)
  target_sources(convnd-standalone PRIVATE ${source})
  set_property(SOURCE ${source} PROPERTY
    COMPILE_DEFINITIONS main=convnd_${tool}_main CONVND_VERSION="${PROJECT_VERSION}")
  add_executable(convnd-standalone-${tool} Tool.cpp)
  target_compile_definitions(convnd-standalone-${tool} PRIVATE TOOL_MAIN=convnd_${tool}_main)
  target_link_libraries(convnd-standalone-${tool} PRIVATE convnd-standalone)
  set_property(TARGET convnd-standalone-${tool} PROPERTY OUTPUT_NAME convnd-${tool})
  list(APPEND files convnd-standalone-${tool})
endforeach()

convnd_python_module(convnd-standalone-python convnd-standalone)
# Were the whole folder left out of `all`, pip would not find its install rules.
set_target_properties(${files} PROPERTIES EXCLUDE_FROM_ALL ON)
add_custom_target(convnd-wheel-files DEPENDS ${files})

install(TARGETS ${files} DESTINATION convnd COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_SOURCE_DIR}/include/ConvNd-c/Runtime.h
  DESTINATION convnd/include/ConvNd-c COMPONENT python EXCLUDE_FROM_ALL)
# Kernels open it from beside the library, unless the process has OpenMP already.
file(REAL_PATH ${LLVM_LIBRARY_DIR}/libomp.so openmp)
install(FILES ${openmp} RENAME libomp.so.5 DESTINATION convnd COMPONENT python EXCLUDE_FROM_ALL)
foreach(package libmlir-22-dev libspirv-cross-c-shared-dev libzstd-dev zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} RENAME ${package} OPTIONAL
    DESTINATION convnd/notices COMPONENT python EXCLUDE_FROM_ALL)
endforeach()
