#include "base/setting_values.h"
#include "interrupt.h"
#include "options.h"
#include "output.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INFO_USAGE                                                            \
    "memquay info [--config] [--json]\n"                                      \
    "  Lists the adapters, their devices, and why any adapter was skipped.\n" \
    "  --config           also list each setting, its value, and where that came from\n"
#define LOAD_USAGE                                                                                     \
    "memquay load PATH [--device SELECTOR] [--dtype TYPE] [--shard I/N [--shard-dim D]]\n"             \
    "                  [--fixed-addresses] [--verify] [--save OUT] [--json]\n"                         \
    "  Loads a .safetensors file, an index file, a model folder or a quoted pattern onto a device.\n"  \
    "  --device SELECTOR  the first device that matches, such as cuda:0; default: the best one\n"      \
    "  --dtype TYPE       convert floating tensors to f16, bf16, f32 or f64; quantized weights stay\n" \
    "  --shard I/N        cut each tensor into N slices, and load only slice I, counting from 0\n"     \
    "  --shard-dim D      the dimension to cut; default: 0. A tensor that lacks it is loaded whole\n"  \
    "  --fixed-addresses  put the tensors in one paged buffer, at addresses that never change\n"       \
    "  --verify           read the tensors back, and compare them with the file\n"                     \
    "  --save OUT         write the tensors from the device, with the metadata, as one .safetensors file\n"
#define BENCH_USAGE                                                                                        \
    "memquay bench [--device SELECTOR] [--only GROUP]... [--size SIZE] [--runs N] [--folder FOLDER]\n"     \
    "              [--stream adopted|own] [--json]\n"                                                      \
    "  Measures transfers beside the raw driver and the link, and checks their data.\n"                    \
    "  --only GROUP       run only these rows, one of:\n"                                                  \
    "      " BENCH_GROUPS "\n"                                                                             \
    "  --size SIZE        of the test file, from 1M to 64G; default: 4G on a GPU, else 512M\n"             \
    "  --runs N           timed runs of each row, from 1 to 99; default: 5\n"                              \
    "  --folder FOLDER    where to put the test file; default: TMPDIR, else /tmp\n"                        \
    "  --stream KIND      adopted: each queue is on a stream of its caller's, as in a runtime (default)\n" \
    "                     own: on a stream that only Memquay has\n"
#define CACHE_USAGE                                                                                    \
    "memquay cache list|verify|clean FOLDER [--json]\n"                                                \
    "  Looks after a cache folder, which other processes may be using.\n"                              \
    "  list               list the persistent objects, and the files whose descriptions are damaged\n" \
    "  verify             check every byte; fail, and name each damaged file, if there is one\n"       \
    "  clean              delete what dead processes have left; persistent objects stay\n"             \
    "                     FOLDER may be one work folder, whose process you know to have ended\n"
#define COMMON_USAGE                                                                     \
    "--json prints the report as JSON. --help prints help, and --version the version.\n" \
    "The exit status is 0 on success, 1 on failure and 2 on wrong usage.\n"

typedef struct subcommand {
    const char *name;
    const char *letters; /* of the options that it takes, besides the common ones */
    const char *actions; /* one of which follows its name; or NULL */
    const char *path;    /* what its usage calls the path that it takes; or NULL */
    const char *usage;   /* NULL for one that is not for users */
    mqy_result (*run)(const options *given);
} subcommand;

static const subcommand subcommands[] = {
    {"info", "c", NULL, NULL, INFO_USAGE, run_info},
    {"load", "dtvopDa", NULL, "PATH", LOAD_USAGE, run_load},
    {"bench", "dgsrfS", NULL, NULL, BENCH_USAGE, run_bench},
    {RECEIVER_COMMAND, "dS", NULL, NULL, NULL, run_receiver},
    {"cache", "", CACHE_ACTIONS, "FOLDER", CACHE_USAGE, run_cache},
};

static const struct option all_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"json", no_argument, NULL, 'j'},
    {"config", no_argument, NULL, 'c'},
    {"device", required_argument, NULL, 'd'},
    {"dtype", required_argument, NULL, 't'},
    {"shard", required_argument, NULL, 'p'},
    {"shard-dim", required_argument, NULL, 'D'},
    {"fixed-addresses", no_argument, NULL, 'a'},
    {"verify", no_argument, NULL, 'v'},
    {"save", required_argument, NULL, 'o'},
    {"size", required_argument, NULL, 's'},
    {"runs", required_argument, NULL, 'r'},
    {"folder", required_argument, NULL, 'f'},
    {"only", required_argument, NULL, 'g'},
    {"stream", required_argument, NULL, 'S'},
    {0},
};

typedef struct command_line {
    const subcommand *chosen;
    options given;
    bool help, version;
    bool seen[COUNT_OF(all_options)];
} command_line;

static mqy_result take_options(command_line *line, int count, char **words)
{
    for (;;) {
        int index = -1;
        int letter = getopt_long(count, words, ":h", all_options, &index);
        if (letter == -1)
            return MQY_OK;
        if (letter == ':')
            return WRONG_USAGE("%s needs a value", words[optind - 1]);
        if (letter == '?' && optopt != 0 && strncmp(words[optind - 1], "--", 2) != 0)
            return WRONG_USAGE("-%c is not an option", optopt);
        if (letter == '?')
            return WRONG_USAGE("%s is not an option", words[optind - 1]);
        if (index >= 0)
            line->seen[index] = true;
        line->help |= letter == 'h';
        line->version |= letter == 'V';
        line->given.json |= letter == 'j';
        line->given.config |= letter == 'c';
        line->given.verify |= letter == 'v';
        line->given.fixed_addresses |= letter == 'a';
        if (optarg)
            TRY(options_take_value(&line->given, letter, optarg));
    }
}

/* The words end with NULL. */
static mqy_result take_operands(const subcommand *chosen, options *given, char **words)
{
    if (chosen->actions) {
        if (!*words)
            return WRONG_USAGE("%s needs one of %s", chosen->name, chosen->actions);
        if (!parse_choice(*words, chosen->actions, &given->action))
            return WRONG_USAGE("%s takes one of %s, not \"%s\"", chosen->name, chosen->actions, *words);
        words++;
    }
    if (chosen->path) {
        if (!*words)
            return WRONG_USAGE("%s needs a %s", chosen->name, chosen->path);
        given->path = *words++;
    }
    return *words ? WRONG_USAGE("%s does not take \"%s\"", chosen->name, *words) : MQY_OK;
}

static mqy_result parse(command_line *line, int count, char **words)
{
    TRY(take_options(line, count, words));
    for (size_t i = 0; optind < count && i < COUNT_OF(subcommands); i++) {
        if (strcmp(words[optind], subcommands[i].name) == 0)
            line->chosen = &subcommands[i];
    }
    if (optind < count && !line->chosen)
        return WRONG_USAGE("\"%s\" is not a command: use info, load, bench or cache", words[optind]);
    if (line->help || line->version)
        return MQY_OK;
    if (!line->chosen)
        return WRONG_USAGE("give a command: info, load, bench or cache");

    for (size_t i = 0; i < COUNT_OF(all_options); i++) {
        if (line->seen[i] && all_options[i].val != 'j' && !strchr(line->chosen->letters, all_options[i].val))
            return WRONG_USAGE("%s does not take --%s", line->chosen->name, all_options[i].name);
    }
    if (line->given.has_shard_dimension && line->given.shard_count == 0)
        return WRONG_USAGE("--shard-dim needs --shard I/N");
    return take_operands(line->chosen, &line->given, words + optind + 1);
}

static void print_help(const subcommand *only)
{
    printf("Usage:\n\n");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (subcommands[i].usage && (!only || only == &subcommands[i]))
            printf("%s\n", subcommands[i].usage);
    }
    printf(COMMON_USAGE);
}

static int report_error(int status)
{
    print_error();
    if (status == EXIT_USAGE)
        fputs("See `memquay --help`.\n", stderr);
    return status;
}

static int run(int argc, char **argv)
{
    command_line line = {.given = {.runs = 5}};
    if (parse(&line, argc, argv) != MQY_OK)
        return report_error(EXIT_USAGE);
    if (line.help)
        print_help(line.chosen);
    else if (line.version)
        printf("memquay %s\n", mqy_version());
    else if (line.chosen->run(&line.given) != MQY_OK)
        return report_error(EXIT_FAILURE);
    /* A network file system may report a full disk only at a close. */
    if (fflush(stdout) != 0 || ferror(stdout) || close(dup(STDOUT_FILENO)) != 0) {
        fail_errno("standard output", "write");
        return report_error(EXIT_FAILURE);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
    int status = run(argc, argv);
    interrupt_resend();
    return status;
}
