! build: gfortran -O0 -g
! An allocatable array is named by its descriptor, with its own bounds.
! EXPECT: sorted(f['detail'].splitlines()[-1].split(': ')[1] for f in json['findings']) == ['field(0,3) of 0:16 x 2', 'histogram(17) of 16']
module mesh
  real(8), allocatable :: field(:, :)
end module

subroutine tally(n)
  use mesh
  integer, allocatable :: histogram(:)
  allocate(histogram(n), field(0:n, 2))
  histogram(n + 1) = 1 ! BUG: InvalidWrite
  field(0, n - 13) = 1 ! BUG: InvalidWrite
end subroutine

program named
  call tally(16)
end program
