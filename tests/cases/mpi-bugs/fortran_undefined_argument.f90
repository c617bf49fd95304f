! build: mpif90 -O0 -g -ffree-line-length-none
! run: -np 1
! A binding reads its arguments from variables. The tag was never set, and is valid whatever it holds.
program undefined_argument
  use mpi_f08
  implicit none
  integer, allocatable :: unset(:)
  integer :: tag, sent = 1, received

  call MPI_Init()
  allocate(unset(1))
  tag = iand(unset(1), 7)
  call MPI_Sendrecv(sent, 1, MPI_INTEGER, 0, tag, received, 1, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE) ! BUG: MpiInvalidArgument
  call MPI_Allgather(MPI_IN_PLACE, tag, MPI_INTEGER, received, 1, MPI_INTEGER, MPI_COMM_SELF)
  deallocate(unset)
  call MPI_Finalize()
end program
