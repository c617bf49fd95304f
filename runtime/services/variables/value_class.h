// What the elements of a variable are, whatever their size and sign.
#pragma once

enum value_class { VALUE_OTHER, VALUE_INTEGER, VALUE_REAL, VALUE_COMPLEX, VALUE_LOGICAL };
