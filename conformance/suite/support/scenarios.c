/* Starts the suite again, as another process. */
#include "base/text.h"
#include "fixture.h"
#include "suite/topics.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t length_of(const char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

/* The settings come first, since getenv takes the first of a name. */
static char **environment_with(const char *const *settings)
{
    size_t added = length_of(settings);
    size_t inherited = length_of((const char *const *)environ);
    char **all = (char **)zero_bytes((added + inherited + 1) * sizeof(char *));
    for (size_t i = 0; i < added; i++)
        all[i] = (char *)settings[i];
    for (size_t i = 0; i < inherited; i++) {
        /* A tool that watches this process does not follow its children, whose ranges might wait for it. */
        if (!text_starts_with(environ[i], "NVTX_INJECTION64_PATH="))
            all[added++] = environ[i];
    }
    return all;
}

scenario start_scenario(const char *name, const char *const *settings)
{
    char program[4096] = "";
    assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    /* The child keeps its files in this test's folder, since it may not live to remove them. */
    char *arguments[] = {program, "--device", (char *)the.selector, (char *)name, (char *)path_of(""), NULL};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    scenario child = {.channel = ends[0]};
    int result = posix_spawn(&child.process, program, &actions, NULL, arguments, environment_with(settings));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    assert_int_equal(result, 0);
    return child;
}

int await_scenario(scenario child)
{
    int status = -1;
    close(child.channel);
    assert_int_equal(waitpid(child.process, &status, 0), child.process);
    return status;
}

void assert_scenario_succeeds(const char *name)
{
    assert_int_equal(await_scenario(start_scenario(name, NULL)), 0);
}
