! build: gfortran -O0 -g -fstack-arrays
! Automatic arrays on the stack, with bounds of their own.
! EXPECT: sorted(f['detail'].split(': ')[-1] for f in json['findings']) == ['field(-2,5) of -2:2 x 4', 'work(6) of 5']
program automatic
  call sweep(2, 4)
end program

subroutine sweep(half, n)
  implicit none
  integer :: half, n
  real :: above(64 * n), work(n + 1), field(-half:half, n), below(64 * n)
  call fill(above, 64 * n)
  call fill(below, 64 * n)
  call fill(field, (2 * half + 1) * n)
  call fill(work, n + 2)
  field(half, n) = 1
  field(-half, n + 1) = 2 ! BUG: InvalidWrite
end subroutine

subroutine fill(values, n)
  implicit none
  integer :: n, i
  real :: values(*)
  do i = 1, n
    values(i) = i ! BUG: InvalidWrite
  end do
end subroutine
