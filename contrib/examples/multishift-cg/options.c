#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char kUsage[] =
    "usage: multishift-cg [OPTIONS]\n"
    "  --length N            sites along each of the four axes, 2 to 256 (8)\n"
    "  --shifts A,B,...      up to 32 shifts, 1e-6 to 1e30 (0.001,0.01,0.1,1,10)\n"
    "  --tolerance T         relative residual to reach, 1e-15 to 1 (1e-10)\n"
    "  --max-iterations N    for each shift, in both precisions together (2000)\n"
    "  --compare-one-rank    solve again on one rank, and require the same solutions\n"
    "  --require-sluice      fail if another component serves the window\n";

static bool parse_real(const char* text, double least, double most, double* value) {
  char* end;
  *value = strtod(text, &end);
  return end != text && *end == '\0' && *value >= least && *value <= most;
}

static bool parse_integer(const char* text, int least, int most, int* value) {
  double real;
  if (!parse_real(text, least, most, &real)) return false;
  *value = (int)real;
  return *value == real;
}

static bool parse_shifts(char* text, Problem* problem) {
  problem->count = 0;
  for (char* item = strtok(text, ","); item; item = strtok(NULL, ","))
    if (problem->count == MAX_SHIFTS ||
        !parse_real(item, 1e-6, 1e30, &problem->shifts[problem->count++]))
      return false;
  return problem->count > 0;
}

static bool parse_option(int letter, char* text, Options* options) {
  switch (letter) {
    case 'l': return parse_integer(text, 2, 256, &options->length);
    case 's': return parse_shifts(text, &options->problem);
    case 't': return parse_real(text, 1e-15, 1, &options->problem.tolerance);
    case 'm': return parse_integer(text, 0, INT_MAX, &options->problem.max_iterations);
    case 'c': options->compare_one_rank = true; return true;
    case 'r': options->require_sluice = true; return true;
    default: return false;
  }
}

bool options_parse(int argc, char** argv, Options* options) {
  static const struct option kNames[] = {{"length", required_argument, NULL, 'l'},
                                         {"shifts", required_argument, NULL, 's'},
                                         {"tolerance", required_argument, NULL, 't'},
                                         {"max-iterations", required_argument, NULL, 'm'},
                                         {"compare-one-rank", no_argument, NULL, 'c'},
                                         {"require-sluice", no_argument, NULL, 'r'},
                                         {NULL, 0, NULL, 0}};
  *options = (Options){.length = 8,
                       .problem = {.count = 5,
                                   .shifts = {0.001, 0.01, 0.1, 1, 10},
                                   .tolerance = 1e-10,
                                   .max_iterations = 2000}};
  opterr = 0;
  for (int letter; (letter = getopt_long(argc, argv, "", kNames, NULL)) != -1;)
    if (!parse_option(letter, optarg, options)) return false;
  return optind == argc;
}
