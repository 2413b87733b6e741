/* Preloaded, this makes UCX look older than any that Sluice can be built with. */
void ucp_get_version(unsigned* major, unsigned* minor, unsigned* patch) {
  *major = 1;
  *minor = 12;
  *patch = 0;
}

const char* ucp_get_version_string(void) { return "1.12.0"; }
