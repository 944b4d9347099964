convnd_tool(convnd-runner SOURCES convnd-runner.cpp LINKS ConvNdRegistration ConvNdRunner)
