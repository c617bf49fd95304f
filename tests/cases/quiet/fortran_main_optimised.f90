! build: gfortran -O2 -g
! The compiler drops the pointers of the main program's allocatables after their last use. They are still no leaks.
program keep
  implicit none
  type mesh
    real(8), allocatable :: points(:)
  end type
  type(mesh), allocatable :: grid
  real(8), allocatable :: field(:, :)
  character(:), allocatable :: title
  integer, allocatable :: steps
  allocate(field(20, 20), steps, grid)
  allocate(grid%points(30))
  field = 1; steps = 3; grid%points = 2
  title = 'run number one'
  print *, title, field(1, :), steps, grid%points
  print *, 'done'
end program
