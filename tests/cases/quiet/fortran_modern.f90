! build: gfortran -O3 -g -fstack-arrays -fopenmp
! Automatic arrays, deferred-length strings, polymorphism, array intrinsics and assorted I/O.
module shapes
  implicit none
  type :: item
    character(:), allocatable :: name
    logical(1) :: seen = .false.
    real(16) :: weight = 1
    complex, allocatable :: points(:)
  end type
contains
  recursive function depth(n) result(total)
    integer, intent(in) :: n
    real :: total, work(n, n + 3), line(n)
    integer :: i
    line = [(real(mod(7 * i, 5)), i = 1, n)]
    work = spread(line, 2, n + 3)
    where (work > 2) work = -work
    total = sum(matmul(transpose(work), cshift(work, 1))) + maxloc(line, 1) + size(pack(line, line > 1))
    if (n > 1) total = total + depth(n - 3 + mod(n, 2) * 2 - merge(0, -2, n > 3) * (1 - mod(n, 2))) / 2
  end function
end module

subroutine play
  use shapes
  implicit none
  type(item), allocatable :: items(:)
  class(*), allocatable :: anything
  character(60) :: text
  real :: total, back(3)
  integer :: i, unit
  namelist /state/ total, back
  allocate (items(3))
  do i = 1, 3
    items(i)%name = repeat('ab', i) // 'c'
    items(i)%points = [(cmplx(unit, i), unit = 1, 2 * i + 1)]
  end do
  items(1) = items(3)
  allocate (anything, source=items(2))
  select type (anything)
  type is (item)
    print *, anything%name, index(anything%name, 'c'), sum(abs(anything%points)), anything%weight
  end select
  total = 0
  !$omp parallel do reduction(max:total) num_threads(2)
  do i = 1, 35, 2
    total = max(total, abs(depth(i)))
  end do
  write (text, '(3es15.6)') total, 1., 2.
  read (text, *) back
  open (newunit=unit, status='scratch')
  write (unit, nml=state)
  rewind (unit)
  read (unit, nml=state)
  close (unit)
  print *, trim(adjustl(text)), back > 1, verify(text, ' 0123456789')
end subroutine

program main
  call play
end program
