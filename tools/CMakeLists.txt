add_subdirectory(convnd-opt)
add_subdirectory(convnd-plugin)
add_subdirectory(convnd-runner)
