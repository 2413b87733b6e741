#include "halo.h"

#include <string.h>

/* The block's sites at one position along an axis, in an array with `margin` ghost layers. */
static MPI_Datatype slice(const Lattice* lattice, MPI_Datatype site, int margin, int across,
                          int position) {
  int whole[AXES];
  int part[AXES];
  int start[AXES];
  for (int axis = 0; axis < AXES; axis++) {
    whole[axis] = lattice->extent[axis] + 2 * margin;
    part[axis] = axis == across ? 1 : lattice->extent[axis];
    start[axis] = margin + (axis == across ? position : 0);
  }
  MPI_Datatype type;
  MPI_Type_create_subarray(AXES, whole, part, start, MPI_ORDER_FORTRAN, site, &type);
  MPI_Type_commit(&type);
  return type;
}

Halo halo_create(const Lattice* lattice, MPI_Datatype site) {
  Halo halo = {.lattice = lattice};
  MPI_Type_size(site, &halo.site_bytes);
  MPI_Win_allocate(lattice->padded_volume * halo.site_bytes, halo.site_bytes, MPI_INFO_NULL,
                   lattice->comm, &halo.padded, &halo.window);
  MPI_Win_set_name(halo.window, "halo");
  for (int axis = 0; axis < AXES; axis++) {
    int extent = lattice->extent[axis];
    for (int side = 0; side < SIDES; side++) {
      halo.face[axis][side] = slice(lattice, site, 0, axis, side ? extent - 1 : 0);
      halo.ghost[axis][side] = slice(lattice, site, 1, axis, side ? -1 : extent);
    }
  }
  return halo;
}

void halo_free(Halo* halo) {
  for (int axis = 0; axis < AXES; axis++) {
    for (int side = 0; side < SIDES; side++) {
      MPI_Type_free(&halo->face[axis][side]);
      MPI_Type_free(&halo->ghost[axis][side]);
    }
  }
  MPI_Win_free(&halo->window);
}

const void* halo_exchange(const Halo* halo, const void* field) {
  const Lattice* lattice = halo->lattice;
  long row = lattice->extent[0];
  for (long i = 0; i < lattice->volume; i += row)
    memcpy(halo->padded + lattice->sites[i].padded * halo->site_bytes,
           (const char*)field + i * halo->site_bytes, (size_t)(row * halo->site_bytes));

  /* The first fence keeps new faces out until every rank has finished reading the old ones. */
  MPI_Win_fence(MPI_MODE_NOPRECEDE, halo->window);
  for (int axis = 0; axis < AXES; axis++)
    for (int side = 0; side < SIDES; side++)
      MPI_Put(field, 1, halo->face[axis][side], lattice->neighbour[axis][side], 0, 1,
              halo->ghost[axis][side], halo->window);
  MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, halo->window);
  return halo->padded;
}

bool halo_uses_sluice(const Halo* halo) {
  MPI_Info info;
  int length;
  int found;
  MPI_Win_get_info(halo->window, &info);
  MPI_Info_get_valuelen(info, "sluice_version", &length, &found);
  MPI_Info_free(&info);
  return found;
}
