/* The command line of memquay-conformance. */
#include "results.h"
#include "runner/batch.h"
#include "runner/choice.h"
#include "suite/support/fixture.h"
#include "topics.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_TIMEOUT = 300,
    LARGEST_NUMBER = 1000000
};

static int print_help(void)
{
    printf(
        "usage: memquay-conformance --device SELECTOR [OPTION]... [TOPIC]...\n"
        "Tests Memquay on a device: the topics named, or all that apply to it. Each runs in a process of\n"
        "its own, and gets a line of counts. A single topic runs in this process, and shows every test.\n\n"
        "  --device SELECTOR  the device under test, such as cuda:0\n"
        "  --with SELECTOR    the devices that it is paired with (default: host:*)\n"
        "  --lacks FILE       declares the features that the device lacks; a test that misses another fails\n"
        "  --profile NAME     the name to look for in that file (default: the adapter's)\n"
        "  --required         fail if a device is absent\n"
        "  --results FILE     append each test's result to the file\n"
        "  --jobs N           topics at a time (default: 1)\n"
        "  --timeout SECONDS  for each topic (default: %d); a single one then has its own process too\n"
        "  --list             list the topics\n"
        "  --help             print this\n\n"
        "MQY_ADAPTER_PATH names the folder of your own adapter. Test files go under TMPDIR.\n"
        "Exit status: 0 passed, 1 failed, 2 wrong usage, 77 not run, as when the device is absent.\n",
        USUAL_TIMEOUT);
    return EXIT_SUCCESS;
}

static int list_topics(void)
{
    for (const topic *each = topics; each < topics + topic_count; each++) {
        if (each->kind != SCENARIO && each->adapter)
            printf("%s (only for the adapter %s)\n", each->name, each->adapter);
        else if (each->kind != SCENARIO)
            puts(each->name);
    }
    return EXIT_SUCCESS;
}

static int refuse(const char *problem, const char *word)
{
    fprintf(stderr, "memquay-conformance: %s \"%s\"; see --help and --list\n", problem, word);
    return EXIT_USAGE;
}

static bool parse_number(const char *text, unsigned *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    *number = (unsigned)value;
    return *end == '\0' && value >= 1 && value <= LARGEST_NUMBER;
}

static int run_here(const char *name)
{
    const topic *chosen;
    int status = choose_topic(name, &chosen);
    if (status != EXIT_SUCCESS)
        return status;
    if (chosen->kind == SCENARIO)
        return chosen->run();
    print_heading(name, the.partner != NULL);
    mqy_context *keeps_device_open = open_context();
    note_fault_handler(keeps_device_open);
    verdicts_open(name);
    int failed = chosen->run();
    mqy_context_release(keeps_device_open);
    if (failed != 0)
        return EXIT_FAILURE;
    status = judge_topic(chosen, verdicts_so_far());
    if (status != EXIT_SUCCESS)
        printf("%s %s on %s: it passed no test\n", status == EXIT_SKIPPED ? "SKIPPED" : "FAILED", name,
               the.selector);
    return status;
}

static int run(char **words, size_t count, batch_limits limits)
{
    const topic *first = count > 0 ? find_topic(words[0], NULL) : NULL;
    if (first && first->kind == SCENARIO && count <= 2) {
        if (count == 2) /* the folder that it is to work in */
            setenv("TMPDIR", words[1], 1);
        return run_here(words[0]);
    }
    for (size_t i = 0; i < count; i++) {
        const topic *named = find_topic(words[i], NULL);
        if (!named || named->kind == SCENARIO)
            return refuse("there is no topic", words[i]);
    }
    if (count == 1 && limits.seconds == 0)
        return run_here(words[0]);
    if (limits.seconds == 0)
        limits.seconds = USUAL_TIMEOUT;
    return run_batch(words, count, limits);
}

#ifdef __SANITIZE_THREAD__
/* glibc frees a finished thread's thread-local storage on another thread, behind a lock that is not seen. */
MQY_API const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:_dl_deallocate_tls\n";
}
#endif

int main(int argc, char **argv)
{
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"with", required_argument, NULL, 'w'},
                                            {"lacks", required_argument, NULL, 'k'},
                                            {"profile", required_argument, NULL, 'p'},
                                            {"required", no_argument, NULL, 'q'},
                                            {"results", required_argument, NULL, 'r'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    /* By default a GPU is tested against another adapter, and a host device against a second one. */
    the.partners_selector = "host:*";
    setenv("MQY_HOST_DEVICES", "2", 0);
    batch_limits limits = {.jobs = 1};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option == 'l')
            return list_topics();
        if (option == '?')
            return EXIT_USAGE;
        if (option == 'd')
            the.selector = optarg;
        else if (option == 'w')
            the.partners_selector = optarg;
        else if (option == 'k')
            setenv(LACKS_VARIABLE, optarg, 1);
        else if (option == 'p')
            setenv(PROFILE_VARIABLE, optarg, 1);
        else if (option == 'q')
            require_devices();
        else if (option == 'r')
            setenv(RESULTS_VARIABLE, optarg, 1);
        else if (!parse_number(optarg, option == 'j' ? &limits.jobs : &limits.seconds))
            return refuse("--jobs and --timeout take a whole number from 1 to a million, not", optarg);
    }
    if (!the.selector || the.selector[0] == '\0')
        return refuse("name the device to test, as in", "--device host:0");
    return run(argv + optind, (size_t)(argc - optind), limits);
}
