// The checks of the test programs. The first that fails ends the program.

#include <acl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, const char *code, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\nlast message: %s\n", file, line, code, acl_last_message());
        exit(EXIT_FAILURE);
    }
}

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == ACL_OK)
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(acl_last_message(), words))
#define INVALID(call, words) FAILS(call, ACL_INVALID_ARGUMENT, words)
