add_library(ConvNdPlugin MODULE Plugin.cpp)
set_target_properties(ConvNdPlugin PROPERTIES PREFIX "")
target_compile_definitions(ConvNdPlugin PRIVATE CONVND_VERSION="${PROJECT_VERSION}")
target_link_libraries(ConvNdPlugin PRIVATE ConvNdRegistration)
# A module would otherwise link with a missing symbol, and fail when it is used.
target_link_options(ConvNdPlugin PRIVATE LINKER:--no-undefined)
