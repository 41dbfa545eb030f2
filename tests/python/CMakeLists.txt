foreach(tool python_events python_frames python_layout)
  add_executable(${tool} tools/${tool}.c)
  target_link_libraries(${tool} PRIVATE user)
endforeach()
