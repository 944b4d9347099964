find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(CONVND_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-convnd
  COMMAND ${CONVND_LIT} --succinct --verbose --no-progress-bar
          --output ${CMAKE_CURRENT_BINARY_DIR}/results.json ${CMAKE_CURRENT_BINARY_DIR}
  COMMENT "Running the ConvNd tests" USES_TERMINAL)

foreach(tool convnd-opt convnd-runner)
  if(TARGET ${tool})
    add_dependencies(check-convnd ${tool})
  endif()
endforeach()
