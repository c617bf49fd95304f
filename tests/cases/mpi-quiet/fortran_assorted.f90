! build: mpif90 -O1 -g
! run: -np 2
! Through mpi_f08: small sends that share a request handle, a reduction function, a type made from a precision, and a
! window on memory from MPI_Alloc_mem. What the binding asks the library on the way is not counted.
! EXPECT: calls('MPI_Isend') == calls('MPI_Waitany') == [3, 3] and calls('MPI_Comm_rank') == calls('MPI_Alltoallv') == [1, 1]
! EXPECT: not any(f['name'] in ('MPI_Comm_size', 'MPI_Comm_f2c') for f in json['functions'])
module ops
  use mpi_f08
  use iso_c_binding
  implicit none
contains
  subroutine larger(in, inout, count, type)
    type(c_ptr), value :: in, inout
    integer :: count, i
    type(MPI_Datatype) :: type
    integer, pointer :: a(:), b(:)
    call c_f_pointer(in, a, [count])
    call c_f_pointer(inout, b, [count])
    do i = 1, count
      if (a(i) > b(i)) b(i) = a(i)
    end do
  end subroutine
end module

program assorted
  use ops
  implicit none
  integer :: rank, peer, i, which
  integer, allocatable, asynchronous :: mine(:), theirs(:)
  integer, pointer, asynchronous :: exposed(:)
  real(8), allocatable :: reals(:)
  type(MPI_Request) :: requests(3)
  type(MPI_Op) :: op
  type(MPI_Datatype) :: precise
  type(MPI_Win) :: win
  type(c_ptr) :: memory

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  peer = 1 - rank
  allocate(mine(3), source=rank)
  allocate(theirs(3), reals(2))

  do i = 1, 3
    call MPI_Isend(mine(i), 1, MPI_INTEGER, peer, i, MPI_COMM_WORLD, requests(i))
  end do
  do i = 1, 3
    call MPI_Recv(theirs(i), 1, MPI_INTEGER, peer, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE)
  end do
  if (any(theirs /= peer)) error stop 1
  mine = rank + 1

  deallocate(theirs)
  allocate(theirs(3))
  call MPI_Op_create(larger, .true., op)
  call MPI_Iallreduce(mine, theirs, 3, MPI_INTEGER, op, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  call MPI_Op_free(op)
  if (any(theirs /= 2)) error stop 2
  call MPI_Alltoallv(mine, [1, 1], [0, 1], MPI_INTEGER, theirs, [1, 1], [2, 0], MPI_INTEGER, MPI_COMM_WORLD)

  call MPI_Type_create_f90_real(15, 200, precise)
  if (rank == 0) reals = 1.5d0
  call MPI_Ibcast(reals, 2, precise, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  if (any(reals /= 1.5d0)) error stop 3

  call MPI_Alloc_mem(12_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory)
  call c_f_pointer(memory, exposed, [3])
  call MPI_Win_create(exposed, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
  call MPI_Win_fence(0, win)
  call MPI_Put(mine, 3, MPI_INTEGER, peer, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, win)
  call MPI_Win_fence(0, win)
  if (any(exposed /= peer + 1)) error stop 4
  call MPI_Win_free(win)
  call MPI_Free_mem(exposed)

  deallocate(mine, theirs, reals)
  if (rank == 0) print '(a)', 'ok'
  call MPI_Finalize()
end program
