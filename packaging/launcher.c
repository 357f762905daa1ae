// The tarball's `reprise`: starts the program beside it through the loader
// beside it. It is static, so it needs nothing of the host. See
// common/process/bundle.h.

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int main(int argc, char** argv) {
  char self[PATH_MAX];
  char** arguments = calloc(argc + 4, sizeof *arguments);
  if (arguments != NULL && realpath((char*)getauxval(AT_EXECFN), self)) {
    char* folder = dirname(self);
    char loader[PATH_MAX + 16];
    char program[PATH_MAX + 16];
    snprintf(loader, sizeof loader, "%s/reprise-loader", folder);
    snprintf(program, sizeof program, "%s/program", folder);
    char* const start[] = {loader, "--library-path", folder, program};
    memcpy(arguments, start, sizeof start);
    memcpy(arguments + 4, argv + 1, (argc - 1) * sizeof *argv);
    execv(loader, arguments);
  }
  perror("error: cannot start reprise-loader, which must stay beside reprise");
  return 2;
}
