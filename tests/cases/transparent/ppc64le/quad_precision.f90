! build: gfortran -O2 -g
! instead of: x87_extended.f90
! real(16) arithmetic, which is a pair of doubles or IEEE's quadruple format, keeps more than a hundred bits.
program quad_precision
  implicit none
  real(16), volatile :: one = 1, third, small
  third = one / 3
  small = (one + 2.0_16**(-100)) - one
  print '(f34.31, 1x, es12.4)', third, small
  if (small /= 2.0_16**(-100) .or. abs(3 * third - one) > 1.0e-30_16) stop 1
end program
