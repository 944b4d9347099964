# Instruments every target with AddressSanitizer and UndefinedBehaviorSanitizer.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "CONVND_SANITIZE needs Clang")
endif()

# The runtime is a shared library, so that Python and mlir-opt can preload it.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
  -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE CONVND_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS ${CONVND_SANITIZER_RUNTIME})
  message(FATAL_ERROR "CONVND_SANITIZE needs Clang's runtimes; run `utils/setup sanitize`")
endif()
cmake_path(GET CONVND_SANITIZER_RUNTIME PARENT_PATH runtime_folder)

# Upstream's templates are most of what is compiled, and their arithmetic is not ours to check.
set(ignored ${PROJECT_BINARY_DIR}/sanitizer-ignorelist.txt)
list(GET LLVM_INCLUDE_DIRS 0 upstream)
file(CONFIGURE OUTPUT ${ignored} CONTENT "[undefined]\nsrc:${upstream}/*\nsrc:*/include/c++/*\n")

# `function` reads the bytes before a callee, which a compiled kernel does not have.
add_compile_options(-fsanitize=address,undefined -fno-sanitize=function,vptr
                    -fno-sanitize-recover=all -fsanitize-ignorelist=${ignored}
                    -fsanitize-address-outline-instrumentation -fno-omit-frame-pointer)
add_link_options(-fsanitize=address,undefined -shared-libsan LINKER:-rpath,${runtime_folder})

# The compilers for the programs that tests link with these libraries.
foreach(language C CXX)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/sanitizing-${language}
    CONTENT "#!/bin/sh\nexec ${CMAKE_${language}_COMPILER} -fsanitize=address -shared-libsan \
-Wl,-rpath,${runtime_folder} -Wno-unused-command-line-argument \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
