# Generated files are included as "proto/NAME.pb.h".
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS *.proto)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  file(STRINGS ${proto} services REGEX "^service ")
  set(outputs ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h)
  set(grpc "")
  if(services)
    list(APPEND outputs ${generated}/proto/${name}.grpc.pb.cc ${generated}/proto/${name}.grpc.pb.h)
    set(grpc --grpc_out=${generated} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${name}.proto VERBATIM
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${grpc}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto)
  list(APPEND sources ${outputs})
endforeach()

reprise_library(reprise_proto ${sources})
target_link_libraries(reprise_proto PUBLIC gRPC::grpc++)
target_include_directories(reprise_proto SYSTEM PUBLIC ${generated})
