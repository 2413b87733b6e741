! A window's attributes, in a program that is compiled to spell external names in another way.
program spellings
  implicit none
  include 'mpif.h'
  integer :: win, rank, error, cells(4)
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Win_create(cells, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, error)
  if (.not. found .or. value /= 16) error stop 'the size is wrong'
  call PMPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, error)
  if (.not. found .or. value /= 4) error stop 'the unit by PMPI is wrong'
  call MPI_Win_free(win, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', 'ok'
end program
