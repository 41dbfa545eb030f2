add_executable(make_ranks make_ranks.c)
target_link_libraries(make_ranks PRIVATE analysis)
