/* Makes the constants of the library's messages writable, for descriptor_names.cc. */
SECTIONS {
  .descriptor_names : {
    KEEP(*(.descriptor_names))
    HIDDEN(tensorwell_descriptors_begin = .);
    *tensorwell/embedded/*.pb.cc.o(.rodata .rodata.* protodesc_cold)
    HIDDEN(tensorwell_descriptors_end = .);
  }
} INSERT AFTER .data;
