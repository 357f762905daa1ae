# From Debian 12's versions to the current ones.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)  # Debian ships no config file.
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS filesystem)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)  # Boost.Process was headers alone until then.
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
endif()
find_package(SQLite3 REQUIRED)
cmake_diagnostic(PUSH)
cmake_diagnostic(DEMOTE CMD_AUTHOR IGNORE)  # Debian's file names a deprecated target.
find_package(SQLiteCpp CONFIG REQUIRED)
cmake_diagnostic(POP)
set_property(TARGET SQLiteCpp PROPERTY INTERFACE_LINK_LIBRARIES SQLite3::SQLite3)
find_package(OpenSSL REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GIT2 REQUIRED IMPORTED_TARGET libgit2)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
# Abseil's flag for Windows would make the precompiled header unusable.
list(REMOVE_ITEM RE2_CFLAGS_OTHER -DNOMINMAX)
set_property(TARGET PkgConfig::RE2 PROPERTY INTERFACE_COMPILE_OPTIONS ${RE2_CFLAGS_OTHER})
pkg_check_modules(HTTPLIB IMPORTED_TARGET cpp-httplib)
if(NOT HTTPLIB_FOUND)
  find_package(httplib CONFIG REQUIRED COMPONENTS OpenSSL)
  add_library(PkgConfig::HTTPLIB ALIAS httplib::httplib)
endif()

# What nearly every file uses.
add_library(reprise_basics INTERFACE)
target_link_libraries(reprise_basics INTERFACE
  absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor
  absl::str_format absl::strings absl::synchronization absl::time
  protobuf::libprotobuf spdlog::spdlog
  $<TARGET_NAME_IF_EXISTS:absl::log_initialize> $<TARGET_NAME_IF_EXISTS:Boost::process>)
if(Protobuf_VERSION VERSION_GREATER_EQUAL 26)  # This option of the JSON printer was renamed.
  target_compile_definitions(reprise_basics INTERFACE
    always_print_primitive_fields=always_print_fields_with_no_presence)
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cc CONTENT "")
add_library(reprise_pch OBJECT ${PROJECT_BINARY_DIR}/pch.cc)
target_link_libraries(reprise_pch PUBLIC reprise_basics)
target_precompile_headers(reprise_pch PRIVATE
  <algorithm> <chrono> <deque> <filesystem> <functional> <future> <map> <set> <span> <thread> <variant>
  <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
  <google/protobuf/generated_message_reflection.h>
  $<$<VERSION_LESS:${Protobuf_VERSION},4>:<google/protobuf/map_field_inl.h$<ANGLE-R>>
  <google/protobuf/message.h> <grpcpp/grpcpp.h> <spdlog/spdlog.h>)
