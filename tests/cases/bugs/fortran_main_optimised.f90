! build: gfortran -O2 -g
! The compiler drops the pointers of the main program's allocatables after their last use. They are still no leaks,
! though an inlined procedure allocates one. What an inlined procedure loses by its own pointer is.
program keep
  implicit none
  type mesh
    real(8), allocatable :: points(:)
  end type
  type(mesh), allocatable :: grid
  real(8), allocatable :: field(:, :)
  character(:), allocatable :: title
  integer, allocatable :: steps
  allocate(field(20, 20), grid)
  call count_steps()
  call lose()
  allocate(grid%points(30))
  field = 1; grid%points = 2
  title = 'run number one'
  print *, title, field(1, :), steps, grid%points
  print *, 'done'
contains
  subroutine count_steps()
    allocate(steps)
    steps = 3
  end subroutine
  subroutine lose()
    real(8), pointer :: scratch(:)
    allocate(scratch(3)) ! BUG: Leak_DefinitelyLost
    scratch = 1
    print *, scratch(2)
  end subroutine
end program
