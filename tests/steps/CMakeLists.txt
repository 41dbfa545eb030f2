add_executable(find_steps find_steps.c)
target_link_libraries(find_steps PRIVATE analysis)
