find_package(Protobuf REQUIRED)  # Module mode: Debian ships no config file.
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS filesystem)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GIT2 REQUIRED IMPORTED_TARGET libgit2)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

# What nearly every file uses.
add_library(reprise_basics INTERFACE)
target_link_libraries(reprise_basics INTERFACE
  absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor
  absl::str_format absl::strings absl::synchronization absl::time
  protobuf::libprotobuf spdlog::spdlog)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cc CONTENT "")
add_library(reprise_pch OBJECT ${PROJECT_BINARY_DIR}/pch.cc)
target_link_libraries(reprise_pch PUBLIC reprise_basics)
target_precompile_headers(reprise_pch PRIVATE
  <algorithm> <chrono> <deque> <filesystem> <functional> <future> <map> <set> <span> <thread> <variant>
  <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
  <google/protobuf/generated_message_reflection.h> <google/protobuf/map_field_inl.h>
  <google/protobuf/message.h> <grpcpp/grpcpp.h> <spdlog/spdlog.h>)
