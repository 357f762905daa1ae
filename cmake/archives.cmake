# Loading gRPC, Abseil and libgit2 as sixty shared libraries would be most of the start-up time.
option(REPRISE_ARCHIVES "Link the static archives of libraries, where they exist" ON)

# Lets TARGET take what it can from archives. mold prefers an archive to a shared library that
# follows it, and --as-needed then drops the latter. OpenSSL, zlib and the C++ library stay shared,
# since cpp-httplib has no archive and loads them.
function(reprise_link_archives target)
  get_directory_property(options LINK_OPTIONS)
  get_target_property(grpc gRPC::grpc LOCATION)
  get_filename_component(folder ${grpc} DIRECTORY)
  file(GLOB archives ${folder}/libabsl_*.a)
  if(NOT REPRISE_ARCHIVES OR NOT archives OR NOT "-fuse-ld=mold" IN_LIST options)
    return()
  endif()
  foreach(name grpc++ grpc gpr upb address_sorting cares protobuf re2 sqlite3 yaml-cpp pugixml
               boost_filesystem git2 ssh2 mbedtls mbedx509 mbedcrypto http_parser pcre2-8)
    list(APPEND archives ${folder}/lib${name}.a)
  endforeach()
  list(APPEND archives -Wl,--gc-sections -l:libgssapi_krb5.so.2 -lssl -lcrypto -lz)

  # All or none: a shared gRPC would bring a second Abseil.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS -fuse-ld=mold ${archives}
    -ugrpc_tls_credentials_create -ugrpc_server_start -ugit_libgit2_init)
  check_cxx_source_compiles("int main() {}" REPRISE_ARCHIVES_LINK)
  if(REPRISE_ARCHIVES_LINK)
    target_link_options(${target} PRIVATE ${archives})
  endif()
endfunction()
