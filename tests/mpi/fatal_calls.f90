! As fatal_calls.c, through a binding that converts its handles first.
program fatal_calls
  use mpi
  implicit none
  character(len=20) :: mistake
  integer :: error, values(2) = 0

  call get_command_argument(1, mistake)
  call MPI_Init(error)
  if (mistake == 'bad_root') call MPI_Bcast(values, 2, MPI_INTEGER, 5, MPI_COMM_WORLD, error) ! bad_root
  call MPI_Finalize(error)
  call MPI_Barrier(MPI_COMM_WORLD, error) ! late_call
end program
