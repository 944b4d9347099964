convnd_tool(convnd-runner SOURCES convnd-runner.cpp LINKS ConvNdRunner)
target_link_options(convnd-runner PRIVATE LINKER:--warn-unresolved-symbols)
