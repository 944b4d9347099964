# The functions that declare ConvNd's libraries, tools and generated headers.

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Debian keeps libMLIR off the loader's path.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CONVND_HEADERS $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_compile_options(-Wall -Wextra -Wno-unused-parameter -fno-exceptions
                    -fno-semantic-interposition -ffunction-sections)
# libstdc++ 12 warns about its own use of a deprecated function in stable_sort.
add_compile_options(-Wno-deprecated-declarations)
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # Lets ccache reuse objects across rebuilds of the precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

# What every MLIR-based target compiles and links against.
add_library(ConvNdMLIR INTERFACE)
target_include_directories(ConvNdMLIR INTERFACE ${CONVND_HEADERS})
target_include_directories(ConvNdMLIR SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include;${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")
target_compile_features(ConvNdMLIR INTERFACE cxx_std_17)
convnd_list_mlir_libraries(upstream)
# The wheel's library links MLIR's archives itself, and says so by a property.
set(is_wanted $<NOT:$<BOOL:$<TARGET_PROPERTY:CONVND_BRINGS_MLIR>>>)
target_link_libraries(ConvNdMLIR INTERFACE "$<BUILD_INTERFACE:$<${is_wanted}:${upstream}>>")
# In a host's tree, MLIR's own headers are yet to be generated.
add_dependencies(ConvNdMLIR mlir-headers)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(ConvNdPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(ConvNdPrecompiled PRIVATE ConvNdMLIR)
target_precompile_headers(ConvNdPrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

add_custom_target(convnd-headers)

# convnd_tablegen(Dialect/GPU/GPUOps.td  Ops.h.inc -gen-op-decls  ...)
#
# Runs mlir-tblgen on a file under include/ConvNd, once for each pair of an
# output and its flags.
function(convnd_tablegen source)
  cmake_path(GET source PARENT_PATH folder)
  set(input ${PROJECT_SOURCE_DIR}/include/ConvNd/${source})
  set(folder ${PROJECT_BINARY_DIR}/include/ConvNd/${folder})
  file(MAKE_DIRECTORY ${folder})
  set(paths ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  list(TRANSFORM paths PREPEND -I)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN name flags)
    separate_arguments(flags)
    set(output ${folder}/${name})
    add_custom_command(OUTPUT ${output}
      COMMAND mlir-tblgen ${flags} ${paths} ${input} --write-if-changed
              -o ${output} -d ${output}.d
      DEPENDS ${input} DEPFILE ${output}.d COMMENT "Generating ${name}")
    list(APPEND outputs ${output})
  endwhile()
  string(MAKE_C_IDENTIFIER ${source} target)
  add_custom_target(convnd_${target} DEPENDS ${outputs})
  add_dependencies(convnd-headers convnd_${target})
endfunction()

# convnd_passes(Conversion/ConvToGemm ConvToGemm)
#
# Generates Passes.h.inc from a folder's Passes.td, with register<name>Passes().
function(convnd_passes folder name)
  convnd_tablegen(${folder}/Passes.td Passes.h.inc "-gen-pass-decls -name ${name}")
endfunction()

# convnd_library(name SOURCES ... [LINKS ...]): a static library on MLIR.
function(convnd_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ConvNdMLIR ${ARG_LINKS})
  target_precompile_headers(${name} REUSE_FROM ConvNdPrecompiled)
  add_dependencies(${name} convnd-headers)
endfunction()

# convnd_tool(name SOURCES ... [LINKS ...]): a program in bin/.
function(convnd_tool name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINKS})
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  add_dependencies(${name} convnd-headers)
endfunction()
