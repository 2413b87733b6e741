/* Defines ALGEBRA for the type REAL, with functions named by TYPED. Included once a precision. */

static void TYPED(apply)(const Halo* halo, double shift, const void* in, void* out) {
  const Lattice* lattice = halo->lattice;
  const REAL complex* padded = halo_exchange(halo, in);
  for (long i = 0; i < lattice->volume; i++) {
    const Site* site = &lattice->sites[i];
    const REAL complex* here = padded + site->padded;
    REAL complex sum = (REAL)(AXES * SIDES + shift) * *here;
    for (int axis = 0; axis < AXES; axis++) {
      long step = lattice->padded_stride[axis];
      sum -= (REAL complex)site->link[axis][0] * here[-step];
      sum -= (REAL complex)site->link[axis][1] * here[step];
    }
    ((REAL complex*)out)[i] = sum;
  }
}

static void TYPED(combine)(long sites, double a, const void* x, double b, void* y) {
  const REAL complex* from = x;
  REAL complex* to = y;
  for (long i = 0; i < sites; i++) to[i] = (REAL)a * from[i] + (REAL)b * to[i];
}

static double TYPED(local_dot)(long sites, const void* x, const void* y) {
  const REAL complex* left = x;
  const REAL complex* right = y;
  double sum = 0;
  for (long i = 0; i < sites; i++)
    sum += creal(left[i]) * creal(right[i]) + cimag(left[i]) * cimag(right[i]);
  return sum;
}

static void TYPED(narrow)(long sites, const double complex* x, void* y) {
  for (long i = 0; i < sites; i++) ((REAL complex*)y)[i] = (REAL complex)x[i];
}

static void TYPED(add_widened)(long sites, const void* x, double complex* y) {
  for (long i = 0; i < sites; i++) y[i] += ((const REAL complex*)x)[i];
}

const Algebra ALGEBRA = {TYPED(apply), TYPED(combine), TYPED(local_dot), TYPED(narrow),
                         TYPED(add_widened)};

#undef REAL
#undef TYPED
#undef ALGEBRA
