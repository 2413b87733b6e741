! Waits for each of its gets.
program lone_reads
  use mpi_f08
  implicit none
  integer, asynchronous :: cell, got
  integer :: rank, i
  type(MPI_Win) :: win

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  cell = rank
  call MPI_Win_create(cell, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win) ! the window
  call MPI_Win_lock_all(0, win)
  do i = 1, 6000
    call MPI_Get(got, 1, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win)
    call MPI_Win_flush(1 - rank, win) ! the slow line
  end do
  call MPI_Win_unlock_all(win)
  call MPI_Win_free(win)
  call MPI_Finalize()
  if (got /= 1 - rank) error stop
end program
