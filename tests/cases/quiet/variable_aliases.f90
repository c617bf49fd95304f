! build: gfortran -O0 -g
! COMMON and EQUIVALENCE make one object of several names, on the stack too.
program aliases
  implicit none
  real(8) :: head(4), rest(12)
  common /sums/ head, rest
  call fill(head, 16)
  call overlay(32)
  print '(2f6.1)', head(1), rest(12)
end program

recursive subroutine overlay(n)
  implicit none
  integer :: n, i
  real(8) :: front(4), pool(32), guard(4)
  equivalence (front(1), pool(1))
  guard = 0
  call fill(front, n)
  do i = 1, n
    guard(1) = guard(1) + front(i)
  end do
  print '(f7.1)', guard(1)
end subroutine

subroutine fill(values, n)
  implicit none
  integer :: n, i
  real(8) :: values(*)
  do i = 1, n
    values(i) = i
  end do
end subroutine
