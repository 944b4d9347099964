convnd_tool(convnd-opt SOURCES convnd-opt.cpp LINKS ConvNdRegistration)
