/* Open MPI ignores a parameter that no component has registered. This warns of those that were
 * meant for Sluice. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <stdlib.h>
#include <string.h>

#include "opal/mca/base/mca_base_var.h"

extern char** environ;

/* `text` starts with the name. */
static void check_name(const char* text, const char* origin) {
  static const char* const prefixes[] = {"osc_sluice_", "spml_sluice_", "atomic_sluice_",
                                         "sluice_"};
  char name[128];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "= \t\r\n"), text);
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
    if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) != 0) continue;
    char meant[sizeof name];
    snprintf(meant, sizeof meant, "osc_sluice_%s",
             sluice_nearest_parameter(name + strlen(prefixes[i])));
    if (strcmp(name, meant) == 0) return;
    fprintf(stderr, "sluice: warning: there is no parameter %s%s%s; did you mean %s?\n", name,
            *origin ? ", as in " : "", origin, meant);
  }
}

static void check_file(const char* path) {
  FILE* file = fopen(path, "re");
  char* line = NULL;
  size_t room = 0;
  for (bool first = true; file && getline(&line, &room, file) > 0; first = false) {
    if (first && strncmp(line, "\xef\xbb\xbf", 3) == 0 && line[3] != '#') {
      fprintf(
          stderr,
          "sluice: warning: %s starts with a byte-order mark, so Open MPI skips its first line\n",
          path);
    }
    line[strcspn(line, "#")] = '\0';
    char* rest = NULL;
    bool is_name = true;
    for (char* word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
      if (is_name) check_name(word, path);
      is_name = strcmp(word, "--mca") == 0 || strcmp(word, "-mca") == 0;
    }
  }
  free(line);
  if (file) fclose(file);
}

static void check_files(const char* list_parameter) {
  const int index = mca_base_var_find("opal", "mca", "base", list_parameter);
  const char* const* value = NULL;
  if (index < 0 || mca_base_var_get_value(index, &value, NULL, NULL) != OPAL_SUCCESS || !value ||
      !*value)
    return;
  char* list = strdup(*value);
  for (char* rest = list; rest;) check_file(strsep(&rest, ",:"));
  free(list);
}

void sluice_common_warn_of_misspellings(void) {
  static const char prefix[] = "OMPI_MCA_";
  static bool warned;
  if (warned || opal_proc_local_get()->proc_name.vpid != 0) return;
  warned = true;
  for (char** entry = environ; *entry; entry++) {
    if (strncmp(*entry, prefix, sizeof prefix - 1) == 0) check_name(*entry + sizeof prefix - 1, "");
  }
  check_files("param_files");
  check_files("override_param_file");
  check_files("envar_file_prefix");
}
