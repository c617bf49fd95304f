! build: mpif90 -O0 -g -ffree-line-length-none
! run: -np 1
! With mpif.h nothing stops a status from being too small.
program small_status
  implicit none
  include 'mpif.h'
  integer, parameter :: many = 400
  integer, allocatable :: one(:), short(:)
  integer :: error, i, requests(many), statuses(MPI_STATUS_SIZE, many), sent = 1, received

  call MPI_Init(error)
  allocate(one(MPI_STATUS_SIZE), short(MPI_STATUS_SIZE - 1))
  call MPI_Sendrecv(sent, 1, MPI_INTEGER, 0, 0, received, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, one, error)
  call MPI_Sendrecv(sent, 1, MPI_INTEGER, 0, 0, received, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, error)
  call MPI_Sendrecv(sent, 1, MPI_INTEGER, 0, 0, received, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, short, error) ! BUG: MpiBufferOverrun
  do i = 1, many
    requests(i) = MPI_REQUEST_NULL
  end do
  call MPI_Waitall(many, requests, statuses, error)
  call MPI_Waitall(many, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Waitall(0, requests, statuses, error)
  deallocate(one, short)
  call probe_into_a_scalar()
  call MPI_Finalize(error)
end program

! No message has come, so a library leaves the status alone.
subroutine probe_into_a_scalar()
  implicit none
  include 'mpif.h'
  integer :: error
  integer, save :: status
  logical :: has_come
  call MPI_Iprobe(0, 0, MPI_COMM_SELF, has_come, status, error) ! BUG: MpiBufferOverrun
end subroutine
