# reprise_embed(TARGET FUNCTION FILE...) defines `EmbeddedFiles reprise::FUNCTION()`,
# which gives the content of each FILE by its base name.
function(reprise_embed target function)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]" OUTPUT_VARIABLE files)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} "-DFILES=${files}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file ${FILES})
    get_filename_component(name ${file} NAME)
    file(SIZE ${file} size)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "{\"${name}\", {\"${escaped}\", ${size}}},\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"common/base/embedded.h\"
namespace reprise { EmbeddedFiles ${FUNCTION}() { return {\n${entries}}; } }\n")
endif()
