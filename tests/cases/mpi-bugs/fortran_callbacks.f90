! build: mpif90 -O1 -g
! run: -np 1
! Fortran callbacks are the program's code too: one reads past an array, and frees a communicator.
! EXPECT: calls('MPI_Comm_free') == [1] and calls('MPI_Comm_set_attr') == [1]
module state
  use mpi
  implicit none
  integer :: private_comm
  integer, allocatable :: table(:)
  integer, volatile :: seen
contains
  subroutine tidy(comm, key, value, extra, ierror)
    integer :: comm, key, ierror
    integer(MPI_ADDRESS_KIND) :: value, extra
    seen = table(value) ! BUG: InvalidRead
    call MPI_Comm_free(private_comm, ierror)
  end subroutine
end module

program callbacks
  use state
  implicit none
  integer :: key, ierror
  integer(MPI_ADDRESS_KIND) :: past_end = 5, extra = 0

  call MPI_Init(ierror)
  allocate(table(4), source=0)
  call MPI_Comm_dup(MPI_COMM_WORLD, private_comm, ierror)
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, tidy, key, extra, ierror)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, past_end, ierror)
  call MPI_Finalize(ierror)
end program
