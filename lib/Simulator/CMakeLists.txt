add_library(ConvNdSimulator STATIC
  AMX.cpp
  Blackwell.cpp
  Fiber.cpp
  Grid.cpp
  Hazards.cpp
  Hopper.cpp
  Intrinsics.cpp
  Matrix.cpp
  Probes.cpp
  Retarget.cpp)
target_link_libraries(ConvNdSimulator PUBLIC ConvNdMLIR ConvNdRuntime)
# A fortified longjmp refuses to switch stacks.
target_compile_options(ConvNdSimulator PRIVATE -U_FORTIFY_SOURCE)
