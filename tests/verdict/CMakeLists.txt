add_executable(cut_source cut_source.c)
target_link_libraries(cut_source PRIVATE analysis)
