add_subdirectory(nnapi)
