/* Whether this build fits the Open MPI that has loaded it. Its loader checks neither the release
 * nor the configure options, and both change the structs that the components read. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <string.h>

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"
#include "opal/mca/base/mca_base_pvar.h"

static const char remedy[] = "Build Sluice again against that installation.";

static bool series_fits(void) {
  char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  char built[32];
  int length = 0;
  PMPI_Get_library_version(running, &length);
  snprintf(built, sizeof built, "Open MPI v%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);
  if (strncmp(running, built, strlen(built)) == 0) return true;
  fprintf(stderr, "sluice: this build is for Open MPI %d.%d, and declines to run in %.*s. %s\n",
          OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, (int)strcspn(running, ","), running, remedy);
  return false;
}

static bool size_fits(const opal_class_t* running, size_t built) {
  if (running->cls_sizeof == built) return true;
  fprintf(stderr,
          "sluice: this build declines to run in an Open MPI whose %s has %zu bytes, as the "
          "headers that it was built with give it %zu. %s\n",
          running->cls_name, running->cls_sizeof, built, remedy);
  return false;
}

#define FITS(type) size_fits(OBJ_CLASS(type), sizeof(type))

bool sluice_common_fits_runtime(void) {
  return series_fits() && FITS(opal_object_t) && FITS(ompi_win_t) && FITS(ompi_request_t) &&
         FITS(ompi_datatype_t) && FITS(ompi_group_t) && FITS(ompi_communicator_t) &&
         FITS(mca_base_pvar_t);
}
