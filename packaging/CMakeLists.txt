# `cmake --install` installs the program. The target `packages` leaves a .deb and a tarball in
# packages/ of the build folder.

set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(manual ${PROJECT_SOURCE_DIR}/cli/manual)
install(TARGETS reprise DESTINATION bin)
install(CODE "
  execute_process(COMMAND \"$<TARGET_FILE:reprise>\" manual COMMAND gzip -9n
                  OUTPUT_FILE \"${generated}/reprise.1.gz\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${generated}/reprise.1.gz DESTINATION share/man/man1)
install(FILES ${manual}/reprise.bash DESTINATION share/bash-completion/completions RENAME reprise)
install(FILES ${manual}/reprise.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${manual}/reprise.zsh DESTINATION share/zsh/site-functions RENAME _reprise)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md
        DESTINATION share/doc/reprise)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/reprise)
install(FILES systemd/reprise-agent.service systemd/reprise-coordinator.service
        DESTINATION lib/systemd/system)
install(FILES systemd/reprise.conf DESTINATION lib/sysusers.d)

add_executable(reprise_launcher EXCLUDE_FROM_ALL launcher.c)
target_link_options(reprise_launcher PRIVATE -static -s)

add_custom_target(packages VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-packages ${PROJECT_BINARY_DIR} ${PROJECT_VERSION}
          $<TARGET_FILE:reprise_launcher>)
add_dependencies(packages reprise reprise_launcher)
