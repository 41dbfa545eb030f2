add_executable(make_capture make_capture.c)
target_link_libraries(make_capture PRIVATE user)
