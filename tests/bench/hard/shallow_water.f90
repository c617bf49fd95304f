! Shallow-water equations on a periodic grid, as older Fortran codes are written: fields in a module, and small
! procedures that are given local arrays.
module fields
    implicit none
    integer, parameter :: side = 96
    real(8) :: state(3, 0:side + 1, 0:side + 1), change(3, side, side)
end module

program shallow_water
    use fields
    implicit none
    integer :: step, i, j

    do j = 1, side
        do i = 1, side
            state(:, i, j) = [1 + exp(-((i - 40)**2 + (j - 50)**2) / 100d0), 0d0, 0d0]
        end do
    end do
    do step = 1, 200
        state(:, 0, 1:side) = state(:, side, 1:side)
        state(:, side + 1, 1:side) = state(:, 1, 1:side)
        state(:, :, 0) = state(:, :, side)
        state(:, :, side + 1) = state(:, :, 1)
        call find_change()
        state(:, 1:side, 1:side) = state(:, 1:side, 1:side) + 0.05d0 * change
    end do
    print '(f12.4)', sum(state(1, 1:side, 1:side)**2)

contains

    subroutine find_change()
        real(8) :: west(3), east(3), south(3), north(3)
        integer :: i, j
        do j = 1, side
            do i = 1, side
                call face_flux(state(:, i - 1, j), state(:, i, j), 2, west)
                call face_flux(state(:, i, j), state(:, i + 1, j), 2, east)
                call face_flux(state(:, i, j - 1), state(:, i, j), 3, south)
                call face_flux(state(:, i, j), state(:, i, j + 1), 3, north)
                change(:, i, j) = west - east + south - north
            end do
        end do
    end subroutine

    ! Rusanov's flux through a face. `normal` is the index of the momentum that crosses it.
    subroutine face_flux(left, right, normal, flux)
        real(8), intent(in) :: left(3), right(3)
        integer, intent(in) :: normal
        real(8), intent(out) :: flux(3)
        real(8), parameter :: gravity = 9.81d0
        real(8) :: from_left, from_right, speed
        from_left = left(normal) / left(1)
        from_right = right(normal) / right(1)
        speed = max(abs(from_left) + sqrt(gravity * left(1)), abs(from_right) + sqrt(gravity * right(1)))
        flux = (from_left * left + from_right * right - speed * (right - left)) / 2
        flux(normal) = flux(normal) + gravity * (left(1)**2 + right(1)**2) / 4
    end subroutine
end program
