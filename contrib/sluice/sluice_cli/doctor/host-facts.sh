# shellcheck shell=sh
# Runs in place of each rank, as `sh -c TEXT sh OMPI_INFO FRONT_END PROBE`. It travels as
# text and uses no MPI, so it also works on a host that lacks Sluice or Python. With a preloaded
# front end, OMPI_INFO is "-".
rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}
tell() { printf 'sluice-fact %s %s %s\n' "$rank" "$1" "$2"; }
tell_lines() { while read -r line; do tell "$1" "$line"; done; }

tell host "$(uname -n)"
tell cpus "$(sed -n 's/^Cpus_allowed_list:[[:space:]]*//p' /proc/self/status)"
[ "${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-$SLURM_LOCALID}}" = 0 ] || exit 0

for file in "$2" "$3"; do
  [ -r "$file" ] || tell missing "$file"
done
LC_ALL=C ldd "$2" 2>/dev/null | sed -n 's/ => not found//p' | sort -u | tell_lines unresolved

if [ "$1" = - ]; then
  shm=${OMPI_MCA_osc_sluice_backing_directory:-}
else
  listing=$(OMPI_MCA_mca_base_component_show_load_errors=1 "$1" --parsable --level 9 \
    --param osc sluice 2>&1)
  listed() { printf '%s\n' "$listing" | sed -n "s/$1/\\1/p" | tr -d '"'; }
  "$1" --version 2>/dev/null | sed -n 's/^Open MPI v//p' | tell_lines ompi
  listed '^mca:osc:sluice:version:"component:\(.*\)' | tell_lines component
  listed '.*repository_open: \(.*mca_osc_sluice.*\)' | tell_lines load_error
  shm=$(listed '.*:osc_sluice_backing_directory:value:\(.*\)')
fi

awk '/^Max locked memory/ { print $4 }' /proc/self/limits | tell_lines locked_bytes
grep -l ': ACTIVE' /sys/class/infiniband/*/ports/*/state 2>/dev/null | cut -d/ -f5 | sort -u |
  tell_lines rdma_device

[ -n "$shm" ] || exit 0
tell shm "$shm"
if [ -d "$shm" ] && [ -w "$shm" ]; then
  stat -f -c '%a %S %T' -- "$shm" | tell_lines shm_space
fi
