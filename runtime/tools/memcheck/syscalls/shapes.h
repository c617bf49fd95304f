// The shapes that rows give their pointers. See shape_function in table.h.
#pragma once

#include "runtime/tools/memcheck/syscalls/table.h"

#define SHAPE(name) void name(struct syscall_visit *visit, uint64_t value)

// ---- shapes.c: those behind the macros of table.h, and others that many calls share.

SHAPE(shape_string);
SHAPE(shape_in);
SHAPE(shape_out);
SHAPE(shape_in_out);
SHAPE(shape_out_result);
SHAPE(shape_opaque);
SHAPE(shape_out_with_length);
// Pointers to strings, up to a null one.
SHAPE(shape_strings);
// An array of struct iovec whose buffers are read, or are filled up to the result.
SHAPE(shape_vector_in);
SHAPE(shape_vector_out);
// Bit sets whose length in bits is the `count` argument: select's, and the kernel's one-too-long node masks.
SHAPE(shape_descriptor_set);
SHAPE(shape_nodes_in);
SHAPE(shape_nodes_out);

enum vector_use { VECTOR_READ, VECTOR_FILLED };
// `part` names each buffer. `filled` is how many bytes a call that succeeded put in them.
void visit_vector(struct syscall_visit *visit, const char *part, uint64_t vector, uint64_t count, enum vector_use use,
                  uint64_t filled);

// ---- shapes_files.c

SHAPE(shape_creation_mode); // after the flags of open
SHAPE(shape_file_times);
SHAPE(shape_poll_entries);
SHAPE(shape_epoll_event);
SHAPE(shape_select_mask);
SHAPE(shape_spliced_vector);
SHAPE(shape_handle_in);
SHAPE(shape_handle_out);
SHAPE(shape_mount_id);
SHAPE(shape_attribute_value_in);
SHAPE(shape_attribute_value_out);
SHAPE(shape_submitted_blocks);
SHAPE(shape_completed_events);
SHAPE(shape_sized_output); // starts with its own 32-bit size

// ---- shapes_processes.c

SHAPE(shape_signal_action);
SHAPE(shape_signal_stack);
SHAPE(shape_signal_event);
SHAPE(shape_clone_parent_word);
SHAPE(shape_clone_arguments);
SHAPE(shape_capabilities_in);
SHAPE(shape_capabilities_out);
SHAPE(shape_scheduling_attributes);
SHAPE(shape_performance_attributes);
SHAPE(shape_thread_name);
SHAPE(shape_filter_program);
SHAPE(shape_register_set);
SHAPE(shape_remote_vector);
SHAPE(shape_advised_pages);
SHAPE(shape_fixed_address); // of mremap
SHAPE(shape_residency);
SHAPE(shape_queue_message_in);
SHAPE(shape_queue_message_out);
SHAPE(shape_queue_attributes);
SHAPE(shape_semaphores_in);
SHAPE(shape_semaphores_out);

// ---- shapes_sockets.c

SHAPE(shape_socket_address);
SHAPE(shape_address_length); // of an address that may be null
SHAPE(shape_socket_option);
SHAPE(shape_message_in);
SHAPE(shape_message_out);
SHAPE(shape_messages_in);
SHAPE(shape_messages_out);

// ---- io_uring.c and bpf.c

SHAPE(shape_ring_parameters);
SHAPE(shape_ring_submission); // of the descriptor
SHAPE(shape_ring_registration);
SHAPE(shape_bpf_attributes);

// ---- ioctl.c

SHAPE(shape_ioctl_argument);

// ---- ioctl_table.c: the requests whose numbers do not tell the truth about their argument.

extern const struct command ioctl_commands[];
