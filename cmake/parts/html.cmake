# Puts the HTML export's page together and embeds it as `html_page`.
function(embed_html_page)
  set(folder ${PROJECT_SOURCE_DIR}/analysis/export/html/page)
  set(output ${PROJECT_BINARY_DIR}/generated/html_page)

  # A line `@include NAME` stands for that file.
  file(READ ${folder}/page.html page)
  string(REGEX MATCHALL "@include [a-z_.]+" directives "${page}")
  set(sources ${folder}/page.html)
  foreach(directive ${directives})
    string(REPLACE "@include " "${folder}/" source "${directive}")
    file(READ ${source} text)
    string(REPLACE "${directive}" "${text}" page "${page}")
    list(APPEND sources ${source})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})

  file(WRITE ${output}.html "${page}")
  file(READ ${output}.html digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(GENERATE OUTPUT ${output}.c CONTENT "const unsigned char html_page[] = { ${bytes} 0 };\n")
  target_sources(analysis PRIVATE ${output}.c)
endfunction()

embed_html_page()
