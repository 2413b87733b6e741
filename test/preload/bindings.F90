! One window through all three of Fortran's bindings, and through C.
subroutine with_mpif_h(win, target)
  implicit none
  include 'mpif.h'
  integer :: win, target, error
  integer, save :: one = 1
  integer(MPI_ADDRESS_KIND) :: bytes
  logical :: found
  call MPI_Accumulate(one, 1, MPI_INTEGER, target, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_SUM, &
                      win, error)
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, bytes, found, error)
  if (.not. found .or. bytes /= 16) error stop 'the size by mpif.h is wrong'
end subroutine

subroutine with_module(win, target)
  use mpi
  implicit none
  integer :: win, target, error, request, key
  integer, save :: ten = 10
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found
  call MPI_Raccumulate(ten, 1, MPI_INTEGER, target, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_SUM, &
                       win, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, error)
  if (.not. found .or. value /= MPI_WIN_FLAVOR_CREATE) error stop 'the flavor is wrong'
  call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, key, value, error)
  call MPI_Win_set_attr(win, key, 77_MPI_ADDRESS_KIND, error)
  call MPI_Win_get_attr(win, key, value, found, error)
  if (.not. found .or. value /= 77) error stop 'an attribute of the program is wrong'
end subroutine

program bindings
  use mpi_f08
  implicit none
  interface
    subroutine add_in_c(win, target) bind(C)
      use iso_c_binding
      integer(c_int) :: win, target
    end subroutine
  end interface
  integer, asynchronous :: cells(4) = 0, seen
  integer :: rank, ranks, target, length
  integer(MPI_ADDRESS_KIND) :: value, address
  logical :: found
  type(MPI_Win) :: win
  type(MPI_Info) :: info
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  target = mod(rank + 1, ranks)
  call MPI_Win_create(cells, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
  call MPI_Win_get_info(win, info)
  call MPI_Info_get_valuelen(info, 'sluice_version', length, found)
  call MPI_Info_free(info)
  if (.not. found) error stop 'the window is not served by Sluice'
  call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found)
  call MPI_Get_address(cells, address)
  if (.not. found .or. value /= address) error stop 'the base by mpi_f08 is wrong'
  call PMPI_Win_get_attr(win, MPI_WIN_SIZE, value, found)
  if (.not. found .or. value /= 16) error stop 'the size by PMPI in mpi_f08 is wrong'

  call MPI_Win_lock_all(0, win)
  call with_mpif_h(win%MPI_VAL, target)
  call with_module(win%MPI_VAL, target)
  call add_in_c(win%MPI_VAL, target)
  call MPI_Rget_accumulate(rank, 1, MPI_INTEGER, seen, 1, MPI_INTEGER, target, &
                           0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_NO_OP, win, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Win_unlock_all(win)
  if (seen /= 111) error stop 'the sum is wrong'
  call MPI_Win_free(win)
  call MPI_Finalize()
  if (rank == 0) print '(a)', 'ok'
end program
