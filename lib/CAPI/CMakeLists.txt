add_library(ConvNdCAPIRuntime OBJECT Lowered.cpp ProgramSession.cpp Runtime.cpp)
target_link_libraries(ConvNdCAPIRuntime PUBLIC ConvNdRuntime)

# libconvnd-runtime runs objects that were compiled ahead of time.
add_library(convnd-runtime SHARED)
target_link_libraries(convnd-runtime PRIVATE ConvNdCAPIRuntime)

# What works on the caller's MLIR objects. A host that links MLIR statically
# takes the archive, since libconvnd would bring another MLIR.
add_library(ConvNdCAPIIRObjects OBJECT Dialect.cpp Registration.cpp)
target_link_libraries(ConvNdCAPIIRObjects PRIVATE ConvNdRegistration)
target_precompile_headers(ConvNdCAPIIRObjects REUSE_FROM ConvNdPrecompiled)
add_library(ConvNdCAPIIR STATIC $<TARGET_OBJECTS:ConvNdCAPIIRObjects>)
target_link_libraries(ConvNdCAPIIR PUBLIC ConvNdRegistration)

# libconvnd holds the compiler too.
add_library(ConvNdCAPICompiler OBJECT
  Compiler.cpp Device.cpp InterpreterSession.cpp Interruption.cpp Options.cpp Report.cpp
  Saving.cpp)
target_link_libraries(ConvNdCAPICompiler PRIVATE ConvNdRegistration ConvNdRunner)
target_precompile_headers(ConvNdCAPICompiler REUSE_FROM ConvNdPrecompiled)
set(CONVND_CAPI_PARTS ConvNdCAPICompiler ConvNdCAPIIRObjects ConvNdCAPIRuntime
  ConvNdRegistration ConvNdRunner CACHE INTERNAL "What libconvnd and the wheel's library link")
add_library(convnd SHARED)
target_link_libraries(convnd PRIVATE ${CONVND_CAPI_PARTS})

foreach(library convnd convnd-runtime)
  target_include_directories(${library} INTERFACE ${CONVND_HEADERS})
  # Only the C API is exported.
  target_link_options(${library} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
endforeach()
