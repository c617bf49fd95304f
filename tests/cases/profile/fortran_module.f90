! build: gfortran -O1 -g -fno-inline
! run: --tool=callgrind --toggle-collect=fibonacci
! A procedure of a module can be chosen without the module's name.
! EXPECT: calls('series::fibonacci') == [1973]
! EXPECT: [f['name'] for f in json['functions'] if f['self']['Ir'][0]] == ['series::fibonacci']
module series
contains
  recursive integer function fibonacci(n) result(term)
    integer, intent(in) :: n
    term = n
    if (n > 1) term = fibonacci(n - 1) + fibonacci(n - 2)
  end function
end module

program main
  use series
  print *, fibonacci(15)
end program
