add_subdirectory(convnd-opt)
