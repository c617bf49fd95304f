! build: gfortran -O0 -g
! Single accesses with a wrong index are named with Fortran's own bounds and order.
! EXPECT: sorted(f['detail'].splitlines()[-1].split(': ')[1] for f in json['findings']) == ['field(0,4) of 0:3 x 3', 'speed(17) of 16']
program indexes
  implicit none
  real(8) :: place(16), speed(16), late(16)
  common /motion/ place, speed
  common /after/ late
  integer :: field(0:3, 3), i, j
  save field
  i = 17
  j = 4
  place(i) = 1
  late(1) = speed(i) ! BUG: InvalidRead
  i = field(0, j) ! BUG: InvalidRead
end program
