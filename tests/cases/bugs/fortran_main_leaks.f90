! build: gfortran -O0 -g
! The main program's variables are saved, so what they hold at its end is no leak. A block that it has let go of is one.
program keep
  implicit none
  real(8), allocatable :: field(:, :)
  character(:), allocatable :: title
  integer, allocatable :: steps, filled_in
  integer, pointer :: kept, dropped
  allocate(field(20, 20), steps, kept)
  allocate(dropped) ! BUG: Leak_DefinitelyLost
  nullify(dropped)
  field = 1; steps = 3
  title = 'run number one'
  call fill(filled_in)
  print *, title, sum(field), steps, filled_in
  call lose()
contains
  subroutine fill(number)
    integer, allocatable, intent(out) :: number
    allocate(number)
    number = 4
  end subroutine
  subroutine lose()
    integer, pointer :: scratch
    allocate(scratch) ! BUG: Leak_DefinitelyLost
  end subroutine
end program
