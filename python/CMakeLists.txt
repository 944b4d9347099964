# One module serves every Python from 3.11 on, by the stable ABI.
find_package(Python3 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  message(FATAL_ERROR "The Python package needs Python 3.11 or later, with its headers. "
                      "-DCONVND_BUILD_PYTHON=OFF leaves it out.")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/convnd)
add_library(ConvNdPython OBJECT
  native/Arrays.cpp native/Module.cpp native/Process.cpp native/Sessions.cpp native/Xla.cpp)
target_compile_definitions(ConvNdPython PRIVATE
  Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN CONVND_VERSION="${PROJECT_VERSION}")
target_include_directories(ConvNdPython PRIVATE ${CONVND_HEADERS})
target_link_libraries(ConvNdPython PRIVATE Python3::Module)
set_property(TARGET ConvNdPython PROPERTY CXX_VISIBILITY_PRESET hidden)

# convnd._native, on a library that has the C API.
function(convnd_python_module name library)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE ConvNdPython ${library})
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so)
endfunction()

convnd_python_module(convnd-python convnd)
set_target_properties(convnd-python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_RPATH_USE_ORIGIN ON)

# Links to the sources make the build folder importable, wherever the checkout moves.
file(GLOB stale ${package}/*.py)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/convnd convnd/*)
list(REMOVE_ITEM entries __pycache__)
file(REMOVE ${package}/py.typed ${stale})
file(MAKE_DIRECTORY ${package})
file(REAL_PATH ${package} real_package)
file(REAL_PATH convnd real_sources)
file(RELATIVE_PATH sources ${real_package} ${real_sources})
foreach(entry ${entries})
  file(CREATE_LINK ${sources}/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# What `convnd.get_c_flags` names.
file(CREATE_LINK ${sources}/../../include ${package}/include SYMBOLIC)
file(CREATE_LINK ../../lib/libconvnd-runtime.so ${package}/libconvnd-runtime.so SYMBOLIC)

# PyTorch finds the backend there too, by the entry point of pyproject.toml.
file(CONFIGURE OUTPUT convnd.dist-info/METADATA
  CONTENT "Metadata-Version: 2.1\nName: convnd\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT convnd.dist-info/entry_points.txt
  CONTENT "[torch_dynamo_backends]\nconvnd = convnd.torch:backend\n")

add_subdirectory(wheel)
