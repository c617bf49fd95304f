! build: mpif90 -O0 -g -ffree-line-length-none -fallow-argument-mismatch -w
! run: -np 1
! Datatypes that do not fit allocatable arrays and the components of derived types, among some that only seem not to.
! EXPECT: sorted(f['variable'] for f in json['findings']) == ['field', 'grid', 'part', 'totals', 'view']
! EXPECT: [f['variable'] for f in json['findings'] if f['severity'] == 'warning'] == ['view']
module state
  use mpi
  implicit none
  type settings
    integer :: steps = 0
    real(8) :: length(3) = 0
  end type
  type(settings) :: grid
  integer(8), allocatable :: totals(:)
  integer :: error
contains
  subroutine share_part(part)
    real(8) :: part(:)
    call MPI_Bcast(part, size(part), MPI_DOUBLE_PRECISION, 0, MPI_COMM_SELF, error)
    call MPI_Bcast(part, size(part), MPI_REAL, 0, MPI_COMM_SELF, error) ! BUG: MpiBufferType
  end subroutine

  subroutine share_state()
    call MPI_Bcast(grid%steps, 1, MPI_INTEGER, 0, MPI_COMM_SELF, error)
    call MPI_Bcast(grid%length, 3, MPI_REAL8, 0, MPI_COMM_SELF, error)
    call MPI_Bcast(grid%length, 3, MPI_REAL, 0, MPI_COMM_SELF, error) ! BUG: MpiBufferType
    call MPI_Bcast(totals, 4, MPI_INTEGER, 0, MPI_COMM_SELF, error) ! BUG: MpiBufferType
  end subroutine
end module

program declared_types
  use state
  implicit none
  real(8), allocatable :: field(:, :), line(:)
  real(8), pointer :: view(:)
  external :: share_anything

  call MPI_Init(error)
  allocate(field(0:3, 5), line(6), source=0d0)
  allocate(totals(4), source=0_8)
  call MPI_Bcast(field, 10, MPI_DOUBLE_COMPLEX, 0, MPI_COMM_SELF, error)
  call MPI_Bcast(field(1, 2), 3, MPI_REAL, 0, MPI_COMM_SELF, error) ! BUG: MpiBufferType
  call share_part(line)
  call share_state()
  call share_anything(line, 6, MPI_DOUBLE_PRECISION)
  allocate(view(4), source=0d0)
  call MPI_Bcast(view(1), 4, MPI_REAL, 0, MPI_COMM_SELF, error) ! BUG: MpiBufferType
  deallocate(field, line, totals, view)
  call MPI_Finalize(error)
end program

subroutine share_anything(buffer, count, datatype)
  use mpi
  implicit none
  integer :: buffer(*), count, datatype, error
  call MPI_Bcast(buffer, count, datatype, 0, MPI_COMM_SELF, error)
end subroutine
