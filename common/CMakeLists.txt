file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
reprise_library(reprise_common ${sources})
target_link_libraries(reprise_common
  PUBLIC reprise_proto OpenSSL::Crypto PkgConfig::RE2 pugixml::pugixml
  PRIVATE Boost::filesystem PkgConfig::GIT2 tomlplusplus::tomlplusplus)
