add_subdirectory(GPU)
add_subdirectory(IR)
